//! The window: a search field, a button, the list, and a switch for each fault.

use std::time::Duration;

use frametare_gpui::fps_monitor;
use gpui::{
    App, Context, Div, Entity, FocusHandle, KeyBinding, KeyDownEvent, Stateful, Window, actions,
    div, prelude::*, px, rgb, white,
};

use crate::{contacts::ContactList, sync};

const FAULT_EVERY: Duration = Duration::from_millis(1500);
/// The list fades in over this many frames.
const FADE_FRAMES: u8 = 8;

actions!(slow, [Save]);

pub fn bind_keys(cx: &mut App) {
    cx.bind_keys([KeyBinding::new("ctrl-s", Save, None), KeyBinding::new("cmd-s", Save, None)]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    View,
    Task,
    Action,
    Storm,
}

impl Fault {
    const ALL: [(Self, &str); 4] = [
        (Self::View, "view"),
        (Self::Task, "task"),
        (Self::Action, "action"),
        (Self::Storm, "storm"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.1 == name).map(|it| it.0)
    }
}

pub struct Book {
    list: Entity<ContactList>,
    query: String,
    faults: Vec<Fault>,
    details: bool,
    frames: u8,
    focus: FocusHandle,
}

impl Book {
    pub fn new(
        faults: Vec<Fault>,
        details: bool,
        window: &mut Window,
        cx: &mut Context<Self>,
    ) -> Self {
        let focus = cx.focus_handle();
        window.focus(&focus, cx);
        let timer = cx.spawn_in(window, async |this, cx| {
            for turn in 0.. {
                cx.background_executor().timer(FAULT_EVERY).await;
                if this
                    .update_in(cx, |this, window, cx| this.set_off_fault(turn, window, cx))
                    .is_err()
                {
                    return;
                }
            }
        });
        timer.detach();
        Self {
            list: cx.new(|_| ContactList::new()),
            query: String::new(),
            faults,
            details,
            frames: 0,
            focus,
        }
    }

    /// Those that are on take turns.
    fn set_off_fault(&mut self, turn: usize, window: &mut Window, cx: &mut Context<Self>) {
        match turn.checked_rem(self.faults.len()).map(|place| self.faults[place]) {
            Some(Fault::View) => self.refresh_list(cx),
            Some(Fault::Task) => sync::fetch_all(self.list.clone(), cx),
            Some(Fault::Action) => window.dispatch_action(Box::new(Save), cx),
            Some(Fault::Storm) => sync::fetch_each(&self.list, cx),
            None => {}
        }
    }

    fn refresh_list(&self, cx: &mut App) {
        self.list.update(cx, |list, cx| {
            list.filter(&self.query);
            list.must_sort = self.faults.contains(&Fault::View);
            cx.notify();
        });
    }

    fn save(&mut self, _: &Save, _: &mut Window, cx: &mut Context<Self>) {
        if self.faults.contains(&Fault::Action) {
            // The action fault: it writes the whole book before it returns.
            crate::work_for(Duration::from_millis(200));
        }
        cx.notify();
    }

    fn type_key(&mut self, event: &KeyDownEvent, _: &mut Window, cx: &mut Context<Self>) {
        match (event.keystroke.key.as_str(), &event.keystroke.key_char) {
            ("backspace", _) => _ = self.query.pop(),
            (_, Some(text)) if !text.contains(char::is_control) => {
                self.query += &text.to_lowercase()
            }
            _ => return,
        }
        self.refresh_list(cx);
    }

    fn switch(
        &self,
        (fault, name): (Fault, &'static str),
        cx: &Context<Self>,
    ) -> impl IntoElement + use<> {
        let is_on = self.faults.contains(&fault);
        let toggle = cx.listener(move |this, _, _, cx| {
            this.faults.retain(|other| *other != fault);
            this.faults.extend((!is_on).then_some(fault));
            cx.notify();
        });
        button(name).when(is_on, |this| this.bg(rgb(0xc2255c)).text_color(white())).on_click(toggle)
    }
}

fn button(label: &'static str) -> Stateful<Div> {
    div().id(label).px_3().py_1().rounded_md().cursor_pointer().bg(rgb(0xe4e7ec)).child(label)
}

impl Render for Book {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        self.frames = FADE_FRAMES.min(self.frames + 1);
        if self.frames < FADE_FRAMES {
            window.request_animation_frame();
        }
        let field =
            div().w(px(200.)).px_2().py_1().rounded_md().border_1().border_color(rgb(0xb8bfca));
        let field = match self.query.as_str() {
            "" => field.text_color(rgb(0x7d8796)).child("Type to search"),
            query => field.child(format!("{query}|")),
        };
        let save =
            button("Save").on_click(|_, window, cx| window.dispatch_action(Box::new(Save), cx));
        let row = || div().flex().items_center().gap_2().p_3();
        let hud = fps_monitor(window, cx)
            .details(self.details)
            .on_slow_frame(|slow| eprintln!("slow: {slow}"));
        (div()
            .relative()
            .size_full()
            .flex()
            .flex_col()
            .bg(white())
            .text_sm()
            .text_color(rgb(0x1b2230)))
        .track_focus(&self.focus)
        .on_action(cx.listener(Self::save))
        .on_key_down(cx.listener(Self::type_key))
        .child(row().child(field).child(save))
        .child(
            div()
                .flex_1()
                .opacity(f32::from(self.frames) / f32::from(FADE_FRAMES))
                .child(self.list.clone()),
        )
        .child(row().child("Faults").children(Fault::ALL.map(|fault| self.switch(fault, cx))))
        .child(hud)
    }
}
