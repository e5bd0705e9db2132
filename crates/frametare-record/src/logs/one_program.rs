//! One program's part of a recording that was imported from a log of several.

use std::collections::BTreeSet;

use frametare_core::{
    Origin, Outline, Row, RowReader, ScanError, Visitor, Wanted,
    log_details::{PROGRAM, is_named, program_of},
};

use crate::logs::error::ImportError;

/// Reads an imported recording without the streams of other programs. Times stay those of the whole log.
pub struct OneProgram<R> {
    whole: R,
    /// Each stream's new number, if it is kept.
    numbers: Vec<Option<usize>>,
    program: String,
    outline: Outline,
}

impl<R: RowReader> OneProgram<R> {
    /// # Errors
    /// If the recording is not of a log, or has no such program.
    pub fn new(whole: R, wanted: &str) -> Result<Self, ImportError> {
        let outline = whole.outline();
        if outline.info.origin != Origin::Import {
            return Err(ImportError::NotImported);
        }
        let programs = programs_of_streams(outline);
        let main = outline.info.details.get(PROGRAM).map(String::as_str);
        let known = BTreeSet::from_iter(programs.iter().copied().chain(main));
        let Some(program) = known.iter().find(|program| is_named(program, wanted)) else {
            let programs = known.iter().filter(|name| !name.is_empty()).map(|name| (*name).into());
            return Err(ImportError::NoSuchProgram {
                wanted: wanted.into(),
                programs: programs.collect(),
            });
        };
        let mut next = 0..;
        let numbers =
            programs.iter().map(|name| is_named(name, wanted).then(|| next.next()).flatten());
        let mut chosen = Self {
            numbers: numbers.collect(),
            program: (*program).into(),
            outline: outline.clone(),
            whole,
        };
        chosen.narrow_outline();
        Ok(chosen)
    }

    fn narrow_outline(&mut self) {
        let mut numbers = self.numbers.iter();
        self.outline.streams.retain(|_| numbers.next().is_some_and(Option::is_some));
        self.outline.info.details.insert(PROGRAM.into(), self.program.clone());
    }
}

/// PresentMon's streams are named after their programs. Other logs are imported one program at a time.
fn programs_of_streams(outline: &Outline) -> Vec<&str> {
    let programs = Vec::from_iter(outline.streams.iter().map(|stream| program_of(&stream.name)));
    match outline.info.details.get(PROGRAM) {
        Some(main) if !programs.contains(&main.as_str()) => vec![main; programs.len()],
        _ => programs,
    }
}

impl<R: RowReader> RowReader for OneProgram<R> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let numbers = &self.numbers;
        self.whole.scan(wanted, &mut |mut row| {
            if let Row::Stream(stream, ..) | Row::Frame(stream, ..) | Row::Breakdown(stream, _) =
                &mut row
            {
                let Some(number) = numbers.get(*stream).copied().flatten() else { return Ok(()) };
                *stream = number;
            }
            visit(row)
        })?;
        // The scan has checked the seal.
        self.outline = self.whole.outline().clone();
        self.narrow_outline();
        Ok(())
    }
}
