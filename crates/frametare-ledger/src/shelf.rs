//! Where books are kept. A handle may outlive its ledger, and counting it in an `Arc` would cost as much as two
//! more locks. So a book counts its users under its own lock, in a place that is never freed and is used again.

use std::{
    mem,
    sync::{Mutex, PoisonError},
};

use crate::{
    book::Book,
    lock::{Guard, Lock},
};

pub(crate) type BookPlace = &'static Lock<Book>;

static UNUSED_PLACES: Mutex<Vec<BookPlace>> = Mutex::new(Vec::new());

pub(crate) fn put(book: Book) -> BookPlace {
    let unused = UNUSED_PLACES.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let place = unused.unwrap_or_else(|| Box::leak(Box::new(Lock::new(Book::default()))));
    *place.lock() = book;
    place
}

/// Ends the use of a ledger or of a handle, and unlocks the book.
#[inline]
pub(crate) fn leave(place: BookPlace, mut book: Guard<Book>) {
    book.users -= 1;
    if book.users == 0 {
        clear(place, book);
    }
}

#[cold]
fn clear(place: BookPlace, mut book: Guard<Book>) {
    // Its callbacks are the app's, so they are dropped after unlocking.
    let _finished = mem::take(&mut *book);
    drop(book);
    UNUSED_PLACES.lock().unwrap_or_else(PoisonError::into_inner).push(place);
}
