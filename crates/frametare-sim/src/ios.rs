//! An iPhone on a loopback port.

mod archive;
mod discovery;
mod frames;
mod instruments;
mod kernel;
mod lockdown;
mod options;
mod phone;
mod samples;
mod services;
mod tunnel;
mod usbmuxd;

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
};

pub use self::{instruments::instruments, options::Options, phone::Phone};

/// A connection to a client.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// Serves until the future is dropped. `ready` is called with a line that gives the addresses.
/// Fails if it cannot create its TLS certificates, or listen at an address in the phone's options.
pub async fn serve(phone: Arc<Phone>, ready: impl FnOnce(String)) -> Result<Infallible> {
    let credentials = Arc::new(lockdown::Credentials::new()?);
    let listener = listen(phone.options.listen).await?;
    let mut line = format!(
        "simulated iOS {} ready: USBMUXD_SOCKET_ADDRESS={}",
        phone.options.style,
        listener.local_addr()?
    );
    if let Some(address) = phone.options.rsd {
        let directory = listen(address).await?;
        let service = listen((address.ip(), 0).into()).await?;
        line += &format!(" --rsd {}", directory.local_addr()?);
        let port = service.local_addr()?.port();
        tokio::spawn(accept(directory, phone.clone(), move |stream, phone| async move {
            discovery::serve(stream, &phone, 1, port).await
        }));
        tokio::spawn(accept(service, phone.clone(), instruments));
    }
    ready(line);
    Ok(accept(listener, phone, |stream, phone| usbmuxd::serve(stream, phone, credentials.clone()))
        .await)
}

async fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener
        .with_context(|| format!("cannot listen at {address}; choose another port, or 0 for any"))
}

async fn accept<Served: Future<Output = Result<()>> + Send + 'static>(
    listener: TcpListener,
    phone: Arc<Phone>,
    serve: impl Fn(TcpStream, Arc<Phone>) -> Served,
) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                _ = stream.set_nodelay(true);
                phone.spawn(serve(stream, phone.clone()));
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Rejects a length of over 1 MiB from a client, before it is allocated.
fn checked_length(length: usize) -> Result<usize> {
    anyhow::ensure!(length <= 1 << 20, "a client announced {length} bytes");
    Ok(length)
}

fn dictionary<'a>(entries: impl IntoIterator<Item = (&'a str, plist::Value)>) -> plist::Value {
    plist::Dictionary::from_iter(entries).into()
}

fn xml(value: &plist::Value) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    value.to_writer_xml(&mut bytes)?;
    Ok(bytes)
}

async fn read_plist(stream: &mut impl Stream, length: usize) -> Result<plist::Dictionary> {
    let mut bytes = vec![0; checked_length(length)?];
    tokio::io::AsyncReadExt::read_exact(stream, &mut bytes).await?;
    plist::Value::from_reader(std::io::Cursor::new(bytes))?
        .into_dictionary()
        .context("no dictionary")
}

/// Reads a request to lockdown or one of its services.
async fn read_request(stream: &mut impl Stream) -> Result<plist::Dictionary> {
    let length = tokio::io::AsyncReadExt::read_u32(stream).await? as usize;
    read_plist(stream, length).await
}

/// Writes the answer to such a request.
async fn write_answer(stream: &mut impl Stream, answer: &plist::Value) -> Result<()> {
    use tokio::io::AsyncWriteExt;
    let body = xml(answer)?;
    stream.write_all(&[&(body.len() as u32).to_be_bytes()[..], &body].concat()).await?;
    Ok(stream.flush().await?)
}
