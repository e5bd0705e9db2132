//! The live page's server: one request for each connection.
//!
//! Any program on the machine can connect, and so can any web page through the user's browser. The
//! token keeps both out. `Host` and `Origin` are checked too, against a name that is made to point here.

use std::{convert::Infallible, io, net::TcpListener, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Limited};
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use sha2::{Digest, Sha256};
use tokio::{sync::Semaphore, task, time};

use super::ending::Ending;

const MAX_CONNECTIONS: usize = 32;
/// For the head, and for the body. Browsers send the cookies of every other server on localhost.
const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_MARKER_CHARS: usize = 200;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// A tab asks again after this long with no end.
const END_TIMEOUT: Duration = Duration::from_secs(5);

/// Takes a name, which may be empty, and gives that of the marker that was stored.
type Mark = dyn Fn(&str) -> Option<String> + Send + Sync;

pub(super) struct Site {
    pub port: u16,
    pub token: String,
    /// The page, and the length of the recording in it.
    pub page: Box<dyn Fn() -> Option<(String, Duration)> + Send + Sync>,
    pub mark: Box<Mark>,
    pub ending: Arc<Ending>,
}

impl Site {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Serves on a thread of its own, which ends with the process.
    pub fn spawn(self, listener: TcpListener) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        std::thread::spawn(move || runtime.block_on(Arc::new(self).serve(listener)));
        Ok(())
    }

    async fn serve(self: Arc<Self>, listener: tokio::net::TcpListener) {
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors, perhaps. Trying again at once would spin.
                time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let (site, open) = (self.clone(), self.ending.open_connection());
            let connection = http1::Builder::new()
                .keep_alive(false)
                .half_close(true)
                .max_buf_size(MAX_REQUEST_BYTES)
                .serve_connection(
                    TokioIo::new(stream),
                    service_fn(move |request| site.clone().respond(request)),
                );
            tokio::spawn(async move {
                _ = time::timeout(CONNECTION_TIMEOUT, connection).await;
                drop((permit, open));
            });
        }
    }

    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<String>, Infallible> {
        let mut response = self.answer(request).await.unwrap_or_else(|status| {
            let mut refusal = Response::new(status.to_string());
            *refusal.status_mut() = status;
            refusal
        });
        response.headers_mut().extend(
            [
                (header::CONTENT_TYPE, "text/html; charset=utf-8"),
                (header::CACHE_CONTROL, "no-store"),
                (header::X_FRAME_OPTIONS, "DENY"),
                (header::REFERRER_POLICY, "same-origin"),
            ]
            .map(|(name, value)| (name, HeaderValue::from_static(value))),
        );
        Ok(response)
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<String>, StatusCode> {
        let (head, body) = request.into_parts();
        let host = head.headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("");
        let is_our_host =
            ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port));
        let origin = head.headers.get(header::ORIGIN);
        let is_our_origin = origin.is_none_or(|origin| *origin == format!("http://{host}"));
        let path = head.uri.path().trim_start_matches('/');
        let (token, page) =
            path.split_once('/').map_or((path, None), |(token, page)| (token, Some(page)));
        // Hashes are compared, so that the time it takes says nothing of the token.
        if !is_our_host || !is_our_origin || Sha256::digest(token) != Sha256::digest(&self.token) {
            return Err(StatusCode::FORBIDDEN);
        }
        let response = Response::builder();
        let built = match (head.method, page) {
            // The page's own requests go to addresses beside it.
            (Method::GET, None) => response
                .status(StatusCode::TEMPORARY_REDIRECT)
                .header(header::LOCATION, format!("/{token}/"))
                .body(String::new()),
            // Making a page takes a while, and a marker must not wait for that.
            (Method::GET, Some("")) => {
                let response = if self.ending.has_begun() {
                    response.header("X-Ending", "1")
                } else {
                    response
                };
                let page = task::spawn_blocking(move || (self.page)()).await;
                let (page, length) = page.ok().flatten().ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
                response.header("X-Length-S", length.as_secs_f64().to_string()).body(page)
            }
            (Method::GET, Some("end")) => {
                match time::timeout(END_TIMEOUT, self.ending.last_page()).await {
                    Ok(page) => response.body(page.ok_or(StatusCode::SERVICE_UNAVAILABLE)?),
                    Err(_) => response.status(StatusCode::NO_CONTENT).body(String::new()),
                }
            }
            (Method::POST, Some("mark")) => {
                let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await;
                let name = body.or(Err(StatusCode::BAD_REQUEST))?.to_bytes();
                let name = String::from_iter(
                    String::from_utf8_lossy(&name).chars().take(MAX_MARKER_CHARS),
                );
                let stored = task::spawn_blocking(move || (self.mark)(&name)).await;
                response.body(stored.ok().flatten().ok_or(StatusCode::GONE)?)
            }
            _ => return Err(StatusCode::NOT_FOUND),
        };
        built.or(Err(StatusCode::INTERNAL_SERVER_ERROR))
    }
}
