//! Lays out and paints the panel's text. Each character is shaped once, and a frame only repaints
//! the glyphs.

use std::{cell::OnceCell, collections::HashMap};

use gpui::{
    Font, FontId, GlyphId, Hsla, Pixels, Point, SharedString, TextRun, Window, font, point, px,
};

use super::{
    snapped,
    text::{Align, Text, TypeSize},
};

/// On systems with no guaranteed monospace font, the first installed family of these is used.
const MONOSPACE_FAMILIES: [&str; 6] = [
    "DejaVu Sans Mono",
    "Noto Sans Mono",
    "Liberation Mono",
    "Adwaita Mono",
    "Ubuntu Mono",
    "Lilex",
];

#[derive(Clone, Copy)]
struct Shape {
    font: FontId,
    glyph: GlyphId,
    advance: Pixels,
}

struct PlacedGlyph {
    shape: Shape,
    offset: Point<Pixels>,
    size: Pixels,
    color: Hsla,
}

#[derive(Default)]
pub(super) struct Typesetter {
    font: OnceCell<Option<Font>>,
    shapes: HashMap<(char, TypeSize), Option<Shape>>,
    placed: Vec<PlacedGlyph>,
    /// The scale factor that `placed` was laid out for. `None` if the text has changed since.
    placed_for_scale: Option<f32>,
}

impl Typesetter {
    pub fn invalidate(&mut self) {
        self.placed_for_scale = None;
    }

    /// Whether the text has been painted since it last changed.
    pub fn is_current(&self) -> bool {
        self.placed_for_scale.is_some()
    }

    pub fn paint(&mut self, text: &Text, origin: Point<Pixels>, window: &mut Window) {
        if self.placed_for_scale != Some(window.scale_factor()) {
            self.place(text, window);
        }
        for PlacedGlyph { shape, offset, size, color } in &self.placed {
            // A glyph that cannot be drawn is skipped: the HUD must not fail the app.
            _ = window.paint_glyph(origin + *offset, shape.font, shape.glyph, *size, *color);
        }
    }

    fn place(&mut self, text: &Text, window: &Window) {
        let snap = |length: Pixels| snapped(length, window);
        self.placed.clear();
        self.placed_for_scale = Some(window.scale_factor());
        for span in &text.spans {
            let first = self.placed.len();
            let color = span.ink.color();
            let mut pen = px(0.);
            for character in span.text.chars() {
                let Some(shape) = self.shape(character, span.size, window) else { continue };
                if character != ' ' {
                    let offset = point(pen, snap(px(span.baseline)));
                    self.placed.push(PlacedGlyph {
                        shape,
                        offset,
                        size: font_size(span.size),
                        color,
                    });
                }
                // Every digit is as wide as a zero, whichever font we got.
                let cell = if character.is_ascii_digit() {
                    self.shape('0', span.size, window)
                } else {
                    None
                };
                pen += snap(cell.unwrap_or(shape).advance);
            }
            let start = match span.align {
                Align::StartAt(x) => snap(px(x)),
                Align::EndAt(x) => snap(px(x)) - pen,
            };
            self.placed[first..].iter_mut().for_each(|glyph| glyph.offset.x += start);
        }
    }

    fn shape(&mut self, character: char, size: TypeSize, window: &Window) -> Option<Shape> {
        *self.shapes.entry((character, size)).or_insert_with(|| {
            let font = self.font.get_or_init(|| choose_font(window)).clone()?;
            let run = TextRun { len: character.len_utf8(), font, ..TextRun::default() };
            let line = window.text_system().shape_line(
                SharedString::from(character.to_string()),
                font_size(size),
                &[run],
                None,
            );
            let run = line.runs.first()?;
            Some(Shape { font: run.font_id, glyph: run.glyphs.first()?.id, advance: line.width })
        })
    }
}

fn font_size(size: TypeSize) -> Pixels {
    match size {
        TypeSize::Row => px(11.5),
        TypeSize::Headline => px(20.),
    }
}

/// GPUI panics when it finds no font at all, so with none installed the HUD goes without text.
fn choose_font(window: &Window) -> Option<Font> {
    if cfg!(target_vendor = "apple") {
        return Some(font("Menlo"));
    }
    if cfg!(windows) {
        return Some(font("Consolas"));
    }
    let installed = window.text_system().all_font_names();
    let named = |family: &str| installed.iter().find(|name| *name == family);
    (MONOSPACE_FAMILIES.into_iter().find_map(named))
        .or_else(|| installed.iter().find(|name| name.ends_with(" Mono")))
        .or_else(|| installed.iter().find(|name| name.contains("Sans")))
        .or(installed.first())
        .map(|family| font(family.clone()))
}
