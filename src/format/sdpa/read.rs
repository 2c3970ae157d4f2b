//! Reads sparse SDPA.

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::format::conic_draft::{ConicDraft, Kind, MAX_DECLARED, matrix_order};
use crate::format::draft::allow_integer;
use crate::format::number::{Parsed, below, finite, quoted};
use crate::linalg::packed::packed_place;
use crate::model::Problem;

const TRUNCATED: &str = "unexpected end of the file, which may be truncated";

pub(in crate::format) fn read(text: &str, relax: bool) -> Result<Problem> {
    if let Some(index) = text.lines().position(|line| line.trim() == "*INTEGER") {
        allow_integer("one of the variables", relax).map_err(|cause| Error::parse(index + 1, cause))?;
    }
    let mut number = 1;
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with(['"', '*']));
    let fields = lines.map(|(index, line)| {
        number = index + 1;
        line.split(|c: char| c.is_whitespace() || ",(){}".contains(c))
            .filter(|field| !field.is_empty())
            .collect::<Vec<_>>()
    });
    let draft = parse(fields.filter(|fields| !fields.is_empty()));
    draft.map_err(|cause| Error::parse(number, cause))?.into_problem()
}

/// Words may follow the `count` numbers that are due. A further number is no remark: it may be the rest of a decimal comma.
fn without_remark<'f, 'a>(fields: &'f [&'a str], count: usize) -> &'f [&'a str] {
    let is_remark = |word: &&str| !word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    if fields.get(count).is_some_and(is_remark) { &fields[..count] } else { fields }
}

fn parse<'a>(mut lines: impl Iterator<Item = Vec<&'a str>>) -> Parsed<ConicDraft> {
    // A label such as `= mDIM` may follow the numbers of the first three lines.
    let mut count =
        || below(lines.next().ok_or(TRUNCATED)?[0].split('=').next().unwrap_or(""), MAX_DECLARED + 1);
    let (variables, block_count, mut draft) = (count()?, count()?, ConicDraft::default());
    draft.variables.push(Kind::Linear(f64::NEG_INFINITY, f64::INFINITY), variables)?;

    // Each block's first row, its order, and whether it is diagonal.
    let mut blocks = Vec::new();
    for size in lines.next().ok_or(TRUNCATED)?.get(..block_count).ok_or("expected a size for each block")? {
        let diagonal = size.strip_prefix('-');
        let order = diagonal.map_or_else(|| matrix_order(size), |length| below(length, MAX_DECLARED + 1))?;
        blocks.push((draft.rows.dimension, order, diagonal.is_some()));
        match diagonal {
            Some(_) => draft.rows.push(Kind::Linear(0.0, f64::INFINITY), order)?,
            None => draft.rows.push_matrix(order)?,
        }
    }
    while draft.costs.len() < variables {
        for word in without_remark(&lines.next().ok_or(TRUNCATED)?, variables - draft.costs.len()) {
            draft.costs.push((draft.costs.len() as u32, 0, finite(word)?));
        }
    }
    if draft.costs.len() > variables {
        return Err(format!("expected {variables} costs, found {}", draft.costs.len()));
    }

    let mut seen = FxHashSet::default();
    for fields in lines {
        let &[matrix, block, i, j, value] = without_remark(&fields, 5) else {
            return Err(format!(
                "expected a matrix, a block, a row, a column and a value, found {}",
                quoted(&fields.join(" "))
            ));
        };
        let from_one = |word: &str, last: usize| {
            below(word, last + 1)?.checked_sub(1).ok_or("0 is out of range: indices start at 1".to_owned())
        };
        let (matrix, (start, order, is_diagonal)) =
            (below(matrix, variables + 1)?, blocks[from_one(block, blocks.len())?]);
        let (place, weight) = match (from_one(i, order)?, from_one(j, order)?) {
            (i, j) if !is_diagonal => packed_place(i, j),
            (i, j) if i == j => (i, 1.0),
            _ => return Err("this block is diagonal, and the entry is not on its diagonal".into()),
        };
        let (row, value) = ((start + place) as u32, weight * finite(value)?);
        match matrix.checked_sub(1) {
            _ if !seen.insert((matrix, row)) => {
                return Err("this entry, or its mirror image, is repeated".into());
            }
            Some(column) => draft.matrix.push((row, column as u32, value)),
            None => draft.offsets.push((row, 0, -value)),
        }
    }
    Ok(draft)
}
