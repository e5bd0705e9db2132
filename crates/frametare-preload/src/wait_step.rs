//! How the hooks are told of a wait for events.

use core::{ffi::c_int, mem};

/// What the hooks are told of a thread. `frametare-link` has the same numbers.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum WaitStep {
    /// Waits can be seen in this process.
    Available = 0,
    /// It is about to poll. The answer is 0 if that does not matter, and [`IN_EVENT_LOOP`] if any poll would count.
    Ask = 1,
    /// It begins to wait for events, for the milliseconds that are given. The answer is 0 if that is ignored.
    Begin = 2,
    /// The wait has timed out.
    TimedOut = 3,
    /// The display has ended the wait.
    WokenByDisplay = 4,
    /// Something else has ended the wait.
    Woken = 5,
    /// Its next poll is that of an event loop.
    EnterLoop = 6,
    /// It is no longer about to make that poll.
    LeaveLoop = 7,
    /// It waits for another thread to give it work.
    Park = 8,
    /// It has work again.
    Unpark = 9,
    /// The app has asked the compositor for a callback, which has the number that is given.
    OpenCallback = 10,
    /// That callback has come.
    CloseCallback = 11,
    /// It is about to sleep for a set time.
    Sleep = 12,
    /// That sleep is over.
    Slept = 13,
    /// It enters a library's function that presents, whose polls are for the display's next frame.
    EnterPresent = 14,
    /// It has left that function.
    LeavePresent = 15,
    /// It has taken a key press or a click from an X server, with the time that is given.
    Input = 16,
    /// It has read from the Wayland display whose address is given.
    EventsRead = 17,
    /// It is about to close that display.
    Disconnect = 18,
    /// It has looked for events, without waiting.
    Polled = 19,
    /// It has taken a key from an X server. The bytes that are given have its time, its code, its modifiers, and whether it went down.
    Key = 20,
}

/// An answer to [`WaitStep::Ask`].
pub const IN_EVENT_LOOP: c_int = 2;

pub fn tell(listener: usize, step: WaitStep, number: isize) -> c_int {
    type Listener = extern "C" fn(c_int, isize) -> c_int;
    if listener == 0 {
        return 0;
    }
    // SAFETY: the libraries are built together, and stay loaded. It is safe in a signal handler.
    let listener = unsafe { mem::transmute::<usize, Listener>(listener) };
    listener(step as c_int, number)
}
