//! The colours of a HUD, as `0xRRGGBB` in sRGB.

/// The ground.
pub const PANEL: u32 = 0x101318;
/// A figure.
pub const PLAIN: u32 = 0xf5f7fa;
/// A figure's name.
pub const LABEL: u32 = 0xbcc5d1;
/// The chart's line at the budget.
pub const BUDGET_LINE: u32 = 0x7d8796;
/// Green, amber and red, in the order of [`Grade`](crate::Grade).
pub const GRADES: [u32; 3] = [0x4ade80, 0xfbbf24, 0xff6b6b];
/// Darker versions of [`GRADES`], for the part of a bar that is behind the headline.
pub const GRADES_BEHIND_TEXT: [u32; 3] = [0x1c5233, 0x634c10, 0x7a2a2c];
