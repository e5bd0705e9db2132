//! One Parquet file, written a row at a time. Any cell may be null.

use std::{fs::File, io, path::Path};

use parquet::{
    basic::Compression,
    data_type::{BoolType, ByteArray, ByteArrayType, DoubleType},
    errors::ParquetError,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

/// So many rows are held in memory.
const ROWS_IN_A_GROUP: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Number,
    Flag,
}

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Text(&'a str),
    Number(f64),
    Flag(bool),
    Null,
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Only the list of its kind is used.
struct Column {
    kind: Kind,
    texts: Vec<ByteArray>,
    numbers: Vec<f64>,
    flags: Vec<bool>,
    /// For each row, 1 if it has a value and 0 if not.
    levels: Vec<i16>,
}

impl Column {
    fn new(kind: Kind) -> Self {
        Self { kind, texts: vec![], numbers: vec![], flags: vec![], levels: vec![] }
    }

    fn push(&mut self, cell: Cell) {
        self.levels.push((!matches!(cell, Cell::Null)).into());
        match cell {
            Cell::Text(text) => {
                // Most rows repeat the row before, and can share its bytes.
                let same = self.texts.last().filter(|last| last.data() == text.as_bytes()).cloned();
                self.texts.push(same.unwrap_or_else(|| text.into()));
            }
            Cell::Number(number) => self.numbers.push(number),
            Cell::Flag(flag) => self.flags.push(flag),
            Cell::Null => {}
        }
    }
}

pub(super) struct TableWriter {
    file: SerializedFileWriter<File>,
    columns: Vec<Column>,
}

impl TableWriter {
    pub fn create(path: &Path, columns: &[(&str, Kind)]) -> io::Result<Self> {
        let fields = String::from_iter(columns.iter().map(|(name, kind)| match kind {
            Kind::Text => format!("optional binary {name} (STRING);"),
            Kind::Number => format!("optional double {name};"),
            Kind::Flag => format!("optional boolean {name};"),
        }));
        let schema = parse_message_type(&format!("message table {{ {fields} }}"))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(Self {
            file: SerializedFileWriter::new(
                File::create_new(path)?,
                schema.into(),
                properties.into(),
            )?,
            columns: columns.iter().map(|(_, kind)| Column::new(*kind)).collect(),
        })
    }

    pub fn push(&mut self, row: &[Cell]) -> io::Result<()> {
        self.columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(*cell));
        if self.columns[0].levels.len() == ROWS_IN_A_GROUP {
            self.write_group()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let Some(mut writer) = group.next_column()? else { break };
            let levels = Some(&column.levels[..]);
            match column.kind {
                Kind::Text => {
                    writer.typed::<ByteArrayType>().write_batch(&column.texts, levels, None)
                }
                Kind::Number => {
                    writer.typed::<DoubleType>().write_batch(&column.numbers, levels, None)
                }
                Kind::Flag => writer.typed::<BoolType>().write_batch(&column.flags, levels, None),
            }?;
            writer.close()?;
            *column = Column::new(column.kind);
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.columns[0].levels.is_empty() {
            self.write_group()?;
        }
        Ok(self.file.close().map(drop)?)
    }
}
