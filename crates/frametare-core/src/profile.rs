//! Samples of all threads, taken throughout. Their stacks form one tree, so that each is stored once.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{AppThread, MAX_STACK_DEPTH, StackFrame};

/// With so many calls in the tree, a new stack keeps only its innermost function of the app's own.
const MAX_WHOLE_CALLS: usize = 1_000_000;
/// The most calls in a recording.
pub const MAX_CALLS: usize = MAX_WHOLE_CALLS + 100_000;

/// A function, as one chain of callers reached it.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The number of the call that made it, which is lower than its own.
    pub caller: Option<u32>,
    /// Only the innermost function of the app's own has a location, so that callers' lines do not multiply the stacks.
    pub frame: Arc<StackFrame>,
}

/// A running thread's stack, as a source delivers it.
#[derive(Clone, Debug, PartialEq)]
pub struct ThreadSample {
    /// The thread that it is of.
    pub thread: Arc<AppThread>,
    /// When it was taken.
    pub at: Duration,
    /// The CPU time that it stands for.
    pub weight: Duration,
    /// The innermost first.
    pub stack: Vec<Arc<StackFrame>>,
}

/// A [`ThreadSample`], as a recording has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProfileSample {
    /// The thread's number.
    pub thread: usize,
    /// When it was taken.
    pub at: Duration,
    /// The CPU time that it stands for.
    pub weight: Duration,
    /// The number of the innermost call.
    pub call: u32,
}

/// Numbers calls as they appear.
#[derive(Debug, Default)]
pub(crate) struct CallTree {
    /// For each frame that has come, its number with its location, and its number without.
    frame_numbers: HashMap<Arc<StackFrame>, [u32; 2]>,
    frames: Vec<Arc<StackFrame>>,
    /// By the caller's number and the frame's.
    calls: HashMap<(Option<u32>, u32), u32>,
}

impl CallTree {
    /// The number of the innermost call. New calls go to `declare` first. `None` past the limit, and for an empty stack.
    pub fn number_of(
        &mut self,
        stack: &[Arc<StackFrame>],
        mut declare: impl FnMut(usize, Call),
    ) -> Option<u32> {
        let stack = &stack[..stack.len().min(MAX_STACK_DEPTH)];
        let own = stack.iter().position(|frame| frame.is_own).unwrap_or(0);
        let whole = stack.iter().enumerate().rev().try_fold(None, |caller, (depth, frame)| {
            self.call(caller, frame, depth == own, MAX_WHOLE_CALLS, &mut declare).map(Some)
        });
        whole.unwrap_or_else(|| self.call(None, &stack[own], true, MAX_CALLS, &mut declare))
    }

    fn call(
        &mut self,
        caller: Option<u32>,
        frame: &Arc<StackFrame>,
        has_location: bool,
        limit: usize,
        declare: &mut impl FnMut(usize, Call),
    ) -> Option<u32> {
        let is_full = self.calls.len() >= limit;
        if is_full && !self.frame_numbers.contains_key(frame) {
            return None;
        }
        let frame = self.frame_numbers(frame)[usize::from(!has_location)];
        if let Some(known) = self.calls.get(&(caller, frame)) {
            return Some(*known);
        }
        let number = Some(self.calls.len()).filter(|_| !is_full)?;
        self.calls.insert((caller, frame), number as u32);
        declare(number, Call { caller, frame: self.frames[frame as usize].clone() });
        Some(number as u32)
    }

    fn frame_numbers(&mut self, frame: &Arc<StackFrame>) -> [u32; 2] {
        if let Some(known) = self.frame_numbers.get(frame) {
            return *known;
        }
        let plain = frame.location.is_some().then(|| {
            self.frame_numbers(&StackFrame { location: None, ..StackFrame::clone(frame) }.into())[0]
        });
        let own = self.frames.len() as u32;
        self.frames.push(frame.clone());
        self.frame_numbers.insert(frame.clone(), [own, plain.unwrap_or(own)]);
        [own, plain.unwrap_or(own)]
    }
}
