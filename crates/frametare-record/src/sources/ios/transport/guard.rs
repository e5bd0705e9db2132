//! `idevice` allocates a buffer of any length that its peer announces. This wrapper refuses to read
//! into an oversized one.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use idevice::ReadWrite;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The longest answer of usbmuxd or lockdown. A pairing record is about 10 KiB.
const MAX_READ_BYTES: usize = 256 << 10;

#[derive(Debug)]
struct ReadLimit(Box<dyn ReadWrite>);

pub(super) fn with_read_limit(socket: Box<dyn ReadWrite>) -> Box<dyn ReadWrite> {
    Box::new(ReadLimit(socket))
}

impl AsyncRead for ReadLimit {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if buffer.remaining() > MAX_READ_BYTES {
            return Poll::Ready(Err(io::Error::other("it announced an answer of over 256 KiB")));
        }
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for ReadLimit {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
