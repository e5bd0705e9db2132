//! Parses a log of any format from its start, as often as it is asked to.

use std::{
    io::{self, Read, Seek, Take},
    time::Duration,
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use frametare_core::{Event, ScanError};

use crate::{
    Emit, ImportError, android,
    capframex::Capture,
    format::Format,
    fraps,
    lines::Lines,
    mangohud,
    presentmon::{self, Survey},
    run_details,
    table::{HEADER_WITHIN_BYTES, Layout, Rows},
    text, unreal,
};

pub(crate) trait Input: Read + Seek + Send {}
impl<T: Read + Seek + Send> Input for T {}

pub(crate) struct Content {
    file: TextFile,
    parser: Parser,
    only_program: Option<String>,
}

struct TextFile {
    input: Box<dyn Input>,
    /// The size when it was opened, so that every scan sees the same rows of a log that is growing.
    size_bytes: u64,
    encoding: &'static Encoding,
    line_end: u8,
}

enum Parser {
    Table(Box<Layout>, Tool),
    CapFrameX(Box<Capture>),
    AndroidDump,
}

enum Tool {
    PresentMon(Survey),
    MangoHud,
    Fraps,
    Unreal,
}

impl TextFile {
    fn bytes(&mut self) -> Result<Take<&mut Box<dyn Input>>, ImportError> {
        self.input.rewind()?;
        Ok((&mut self.input).take(self.size_bytes))
    }

    fn rows(&mut self, layout: &Layout) -> Result<Rows<impl Read + use<'_>>, ImportError> {
        let (encoding, line_end) = (self.encoding, self.line_end);
        Rows::new(layout.clone(), Lines::new(self.bytes()?, encoding, line_end))
    }
}

impl Content {
    /// Also returns what the log says of its run, and how it was read.
    pub fn open(
        mut input: Box<dyn Input>,
        size_bytes: u64,
        only_program: Option<&str>,
    ) -> Result<(Self, Vec<(String, String)>), ImportError> {
        input.rewind()?;
        let start = read_start(&mut input)?;
        let encoding = text::encoding_of((&start[..]).chain(&mut input).take(size_bytes))?;
        let line_end = text::line_end(&encoding.decode(&start).0);
        let mut file = TextFile { input, size_bytes, encoding, line_end };
        let table = |layout: Layout, tool, mut details: Vec<_>| {
            details.extend(layout.details());
            (Parser::Table(layout.into(), tool), details)
        };
        let (parser, mut details) = match Format::of(&text::decode(&start, encoding))? {
            Format::PresentMon(layout) => {
                let survey = Survey::of(&layout, &mut file.rows(&layout)?);
                let details = presentmon::details(&layout);
                table(layout, Tool::PresentMon(survey), details)
            }
            Format::Json => {
                let text =
                    DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(file.bytes()?);
                let capture = Capture::open(text, only_program)?;
                let details = capture.details();
                (Parser::CapFrameX(capture.into()), details)
            }
            Format::AndroidDump => (Parser::AndroidDump, Vec::new()),
            _ if only_program.is_some() => return Err(ImportError::NoProcessNames),
            Format::MangoHud(layout) => {
                let details = mangohud::details(&layout);
                table(layout, Tool::MangoHud, details)
            }
            Format::Fraps(layout) => table(layout, Tool::Fraps, run_details::of("FRAPS", [])),
            Format::Unreal(layout) => {
                let (layout, details) = unreal::survey(layout.clone(), &mut file.rows(&layout)?);
                table(layout, Tool::Unreal, details)
            }
        };
        details.push(("log_encoding".into(), encoding.name().into()));
        Ok((Self { file, parser, only_program: only_program.map(String::from) }, details))
    }

    /// Returns the log's duration.
    pub fn read_events(&mut self, emit: &mut Emit) -> Result<Duration, ScanError> {
        let only_program = self.only_program.as_deref();
        let (layout, tool) = match &mut self.parser {
            Parser::Table(layout, tool) => (layout, tool),
            Parser::CapFrameX(capture) => return capture.read(emit),
            Parser::AndroidDump => {
                let mut bytes = Vec::new();
                self.file.bytes()?.read_to_end(&mut bytes).map_err(ImportError::Io)?;
                return android::read(
                    &text::decode(&bytes, self.file.encoding),
                    only_program,
                    emit,
                );
            }
        };
        let mut rows = self.file.rows(layout)?;
        let duration = match tool {
            Tool::PresentMon(survey) => {
                presentmon::read(layout, survey, &mut rows, only_program, emit)
            }
            Tool::MangoHud => mangohud::read(layout, &mut rows, emit),
            Tool::Fraps => fraps::read(layout, &mut rows, emit),
            Tool::Unreal => unreal::read(layout, &mut rows, emit),
        }?;
        rows.warnings().try_for_each(|text| emit(Event::warning(duration, text)))?;
        Ok(duration)
    }
}

pub(crate) fn read_start(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(HEADER_WITHIN_BYTES).read_to_end(&mut start).map(|_| start)
}
