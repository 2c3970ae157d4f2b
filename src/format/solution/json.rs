//! The object that `karush solve --json` prints. Only `x` is needed, and other keys are ignored.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::stated::{Entry, List, Stated, Status};
use crate::error::{Error, Result};
use crate::format::number::quoted;

/// The `format_version` that is written, and the latest that is read. It is raised when a key changes its meaning.
pub(super) const VERSION: u32 = 1;

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

pub(super) fn read(text: &str) -> Result<Stated> {
    let fields = serde_json::from_str(text)
        .map_err(|error| Error::parse(error.line(), format!("the JSON is broken or cut short: {error}")))?;
    let object = Object { text, breaks: text.match_indices('\n').map(|(at, _)| at).collect(), fields };
    if let Some(version) = object.get("format_version")
        && !version.get().parse().is_ok_and(|version: u32| version <= VERSION)
    {
        let cause =
            format!("`format_version` is {}, and this release reads up to {VERSION}", quoted(version.get()));
        return Err(Error::parse(object.line(version), cause));
    }
    let status = object.get("status").map(|status| object.string(status, "status")).transpose()?;
    Ok(Stated {
        status: Status::named(&status.unwrap_or_default()),
        values: object.list("x", "column_names")?,
        row_duals: object.list("row_duals", "row_names")?,
        column_duals: object.list("column_duals", "column_names")?,
    })
}

/// Values stay as slices of the text, so that each knows its line.
struct Object<'a> {
    text: &'a str,
    breaks: Vec<usize>,
    fields: HashMap<String, &'a RawValue>,
}

impl<'a> Object<'a> {
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.fields.get(key).copied().filter(|value| value.get() != "null")
    }

    fn line(&self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        1 + self.breaks.partition_point(|&at| at < offset)
    }

    fn expected(&self, what: &str, key: &str, value: &RawValue) -> Error {
        Error::parse(self.line(value), format!("expected {what} in `{key}`, found {}", quoted(value.get())))
    }

    fn string(&self, value: &RawValue, key: &str) -> Result<String> {
        serde_json::from_str(value.get()).map_err(|_| self.expected("a string", key, value))
    }

    /// With its line.
    fn array(&self, key: &str) -> Result<Option<(usize, Vec<&'a RawValue>)>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let items = serde_json::from_str(value.get()).map_err(|_| self.expected("a list", key, value))?;
        Ok(Some((self.line(value), items)))
    }

    fn list(&self, key: &str, names_key: &str) -> Result<Option<List>> {
        let Some((line, numbers)) = self.array(key)? else { return Ok(None) };
        let entry = |number: &&RawValue| {
            Entry::new(self.line(number), "", number.get())
                .map_err(|_| self.expected("a finite number", key, number))
        };
        let mut entries = numbers.iter().map(entry).collect::<Result<Vec<Entry>>>()?;
        if let Some((_, names)) = self.array(names_key)? {
            if names.len() != entries.len() {
                let cause =
                    format!("`{key}` has {} entries, and `{names_key}` has {}", entries.len(), names.len());
                return Err(Error::parse(line, cause));
            }
            for (entry, name) in entries.iter_mut().zip(names) {
                (entry.line, entry.name) = (self.line(name), self.string(name, names_key)?);
            }
        }
        Ok(Some(List::new(line, entries)))
    }
}
