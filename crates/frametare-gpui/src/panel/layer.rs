//! `Window::paint_layer` takes bounds in gpui-pre 0.3.11 and none in 0.3.14. Cargo cannot say
//! which of them an app has chosen, so the compiler picks the call by the function's signature.

use gpui::{Bounds, Pixels, Window};

type Paint<'a> = &'a mut dyn FnMut(&mut Window);

/// Paints shadows, then quads, lines and glyphs, and spares GPUI sorting each by overlap.
pub(super) fn paint_layer(window: &mut Window, paint: Paint) {
    // Claiming the whole window puts the layer last, so the scene's sort has nothing to move.
    let bounds = window.content_mask().bounds;
    Window::paint_layer.call_with(window, bounds, paint);
}

trait PaintLayer<'a, Arguments> {
    fn call_with(self, window: &mut Window, bounds: Bounds<Pixels>, paint: Paint<'a>);
}

impl<'a, F: FnOnce(&mut Window, Bounds<Pixels>, Paint<'a>)> PaintLayer<'a, (Bounds<Pixels>,)>
    for F
{
    fn call_with(self, window: &mut Window, bounds: Bounds<Pixels>, paint: Paint<'a>) {
        self(window, bounds, paint);
    }
}

impl<'a, F: FnOnce(&mut Window, Paint<'a>)> PaintLayer<'a, ()> for F {
    fn call_with(self, window: &mut Window, _: Bounds<Pixels>, paint: Paint<'a>) {
        self(window, paint);
    }
}
