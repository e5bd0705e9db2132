//! The fixed palette. A test checks that text has WCAG's 4.5:1 contrast.

use frametare_hud::{
    Grade,
    palette::{BUDGET_LINE, GRADES, GRADES_BEHIND_TEXT, LABEL, PANEL, PLAIN},
};
use gpui::{Hsla, rgb};

/// The colours of layout, prepaint, paint and present.
const PHASES: [u32; 4] = [0x7ab8ff, 0xd9a0f5, 0x5fd9e8, 0xffab70];

/// The colour of a piece of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ink {
    Plain,
    Label,
    Graded(Grade),
    /// An index into [`PHASES`].
    Phase(usize),
}

impl Ink {
    fn rgb(self) -> u32 {
        match self {
            Self::Plain => PLAIN,
            Self::Label => LABEL,
            Self::Graded(grade) => GRADES[grade as usize],
            Self::Phase(phase) => PHASES[phase],
        }
    }

    pub fn color(self) -> Hsla {
        rgb(self.rgb()).into()
    }
}

/// The colours of rectangles, converted once.
pub(super) struct Colors {
    pub panel: Hsla,
    pub budget_line: Hsla,
    pub bars: [Hsla; 3],
    pub bars_behind_text: [Hsla; 3],
}

impl Default for Colors {
    fn default() -> Self {
        let color = |hex| Hsla::from(rgb(hex));
        Self {
            panel: color(PANEL),
            budget_line: color(BUDGET_LINE),
            bars: GRADES.map(color),
            bars_behind_text: GRADES_BEHIND_TEXT.map(color),
        }
    }
}

#[cfg(test)]
mod tests {
    use gpui::{Rgba, black, white};

    use super::*;

    /// WCAG 2's contrast ratio of light text on a dark ground.
    fn contrast(text: Hsla, ground: Hsla) -> f32 {
        let luminance = |color: Hsla| {
            let Rgba { r, g, b, .. } = color.into();
            let linear = |value: f32| {
                if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
            };
            0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b)
        };
        (luminance(text) + 0.05) / (luminance(ground) + 0.05)
    }

    #[test]
    fn the_formula_gives_21_for_white_on_black() {
        assert!((contrast(white(), black()) - 21.).abs() < 1e-3);
    }

    #[test]
    fn all_text_is_readable_on_the_panel() {
        let inks = [
            Ink::Plain,
            Ink::Label,
            Ink::Graded(Grade::Good),
            Ink::Graded(Grade::Warn),
            Ink::Graded(Grade::Bad),
        ];
        let inks = inks.into_iter().chain((0..PHASES.len()).map(Ink::Phase));
        for ink in inks {
            let ratio = contrast(ink.color(), Colors::default().panel);
            assert!(ratio >= 4.5, "{ink:?} has {ratio}:1");
        }
    }

    #[test]
    fn the_headline_is_readable_over_any_bar() {
        for (ink, bar) in Colors::default()
            .bars_behind_text
            .into_iter()
            .flat_map(|bar| [(Ink::Plain, bar), (Ink::Label, bar)])
        {
            let ratio = contrast(ink.color(), bar);
            assert!(ratio >= 4.5, "{ink:?} over {bar} has {ratio}:1");
        }
    }
}
