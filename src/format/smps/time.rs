//! The time file, which puts each column and each row of the core in a stage.

use super::core::Core;
use super::lines::{self, Reader};
use crate::error::{Error, Result};
use crate::format::number::{Parsed, quoted};

pub(super) struct Stages {
    pub(super) names: [String; 2],
    /// For each column and then each row, whether it is in the second stage.
    pub(super) is_second: Vec<bool>,
}

struct TimeReader<'a> {
    core: &'a Core,
    section: &'static str,
    names: Vec<String>,
    /// The first column and the first row of each stage, if the file gives those, and the line.
    starts: Vec<(usize, usize, usize)>,
    /// For each column and then each row, whether an explicit file puts it in the second stage, and the line.
    listed: Vec<Option<(bool, usize)>>,
}

impl TimeReader<'_> {
    fn period(&mut self, name: &str) -> Parsed<()> {
        if self.names.iter().any(|known| known == name) {
            return Err(format!("the period {} is declared twice", quoted(name)));
        } else if self.names.len() == 2 {
            return Err(format!(
                "{} is a third stage, and only two-stage programs are supported",
                quoted(name)
            ));
        }
        self.names.push(name.into());
        Ok(())
    }
}

impl<'a> Reader<'a> for TimeReader<'_> {
    const SECTIONS: &'static [&'static str] = &["TIME", "NAME", "PERIODS", "ROWS", "COLUMNS"];

    fn heading(&mut self, section: &'static str, _: &[&'a str]) -> Parsed<()> {
        self.section = section;
        Ok(())
    }

    fn data(&mut self, line: usize, fields: &[&'a str]) -> Parsed<()> {
        let core = self.core;
        match (self.section, fields) {
            ("PERIODS", [name]) if self.starts.is_empty() => self.period(name),
            ("PERIODS", [column, row, name]) if self.starts.len() == self.names.len() => {
                self.period(name)?;
                // Many files start the first stage at the objective's row.
                let row =
                    if self.starts.is_empty() && core.is_objective(row) { 0 } else { core.rows.find(row)? };
                let column = core.columns.find(column)?;
                match self.starts.last() {
                    None if (column, row) != (0, 0) => {
                        Err("the first period must start at the core's first column and row".into())
                    }
                    Some(_) if column == 0 => {
                        Err("the second period must start at a later column than the first".into())
                    }
                    _ => {
                        self.starts.push((column, row, line));
                        Ok(())
                    }
                }
            }
            ("PERIODS", _) => Err("expected a period's first column, its first row and its name".into()),
            ("ROWS", [name, _]) if core.is_objective(name) => Ok(()),
            ("ROWS" | "COLUMNS", [name, period]) => {
                let index = if self.section == "ROWS" {
                    core.qp.columns() + core.rows.find(name)?
                } else {
                    core.columns.find(name)?
                };
                let stage = self
                    .names
                    .iter()
                    .position(|known| known == period)
                    .ok_or_else(|| format!("unknown period {}", quoted(period)))?;
                self.listed[index]
                    .replace((stage == 1, line))
                    .map_or(Ok(()), |_| Err(format!("{} is listed twice", quoted(name))))
            }
            ("ROWS" | "COLUMNS", _) => Err("expected a name and its period".into()),
            _ => Err(format!("expected a section such as PERIODS, found {}", quoted(fields[0]))),
        }
    }
}

impl Stages {
    pub(super) fn parse(text: &str, core: &Core) -> Result<Self> {
        let (n, listed) = (core.qp.columns(), vec![None; core.qp.lower.len()]);
        let new = || TimeReader {
            core,
            section: "",
            names: Vec::new(),
            starts: Vec::new(),
            listed: listed.clone(),
        };
        let TimeReader { names, starts, listed, .. } = lines::read(text, new)?;
        let names = names.try_into().map_err(|names: Vec<_>| {
            Error::parse(
                None,
                format!("a two-stage program needs two periods, and this file has {}", names.len()),
            )
        })?;
        let name = |k: usize| quoted(if k < n { &core.columns.list[k] } else { &core.rows.list[k - n] });
        let stage = |k: usize| match starts.last() {
            Some(&(column, row, line)) => Ok((if k < n { k >= column } else { k - n >= row }, line)),
            None => listed[k].ok_or_else(|| Error::parse(None, format!("{} is in no period", name(k)))),
        };
        let stages = (0..listed.len()).map(stage).collect::<Result<Vec<_>>>()?;
        if let Some((i, j, _)) = core.qp.matrix.entries().find(|&(i, j, _)| stages[j].0 && !stages[n + i].0) {
            let cause = format!(
                "this leaves the column {} of the second stage in the row {} of the first",
                name(j),
                name(n + i)
            );
            return Err(Error::parse(stages[j].1, cause));
        }
        Ok(Self { names, is_second: stages.into_iter().map(|stage| stage.0).collect() })
    }
}
