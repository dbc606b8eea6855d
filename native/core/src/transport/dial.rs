//! Opens a connection: TCP, a proxy's tunnel where one is set, TLS, and HTTP/2.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::dns::GaiResolver;
use hyper_util::client::legacy::connect::{HttpConnector, proxy::Tunnel};
use rustls::AlertDescription;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower::{BoxError, ServiceExt};

use super::connection::Connection;
use super::proxy::Proxy;
use crate::policy::Failure;
use crate::settings::Service;
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(15);
/// A host's addresses share this time, so that one which never answers leaves some to the others.
const TCP_TIMEOUT: Duration = Duration::from_secs(10);

/// macOS and Windows ask their own store, for tokens too, whatever SSL_CERT_FILE says.
const HOW_TO_TRUST: &str = if cfg!(any(target_os = "macos", windows)) {
    "add the issuer's certificate to the system's trusted ones; SSL_CERT_FILE has no effect here"
} else {
    "point SSL_CERT_FILE at the issuer's certificate"
};

const H2: &[u8] = b"h2";
const NO_H2: &str = "the server did not agree to HTTP/2 (ALPN 'h2'), which gRPC needs; correct the \
    endpoint, or have any proxy that inspects TLS pass HTTP/2 through";

pub struct Dialer {
    origin: Uri,
    tls: Option<TlsConnector>,
    proxy: Option<Proxy>,
}

impl Dialer {
    pub fn new(service: &Service) -> Result<Self, String> {
        let origin = service.origin.clone();
        if service.is_emulator() {
            return Ok(Self { origin, tls: None, proxy: None });
        }
        let mut tls = rustls::ClientConfig::with_platform_verifier().map_err(|error| {
            format!("Cannot load trusted certificates: {error}. Install ca-certificates, or point SSL_CERT_FILE at a PEM file.")
        })?;
        tls.alpn_protocols = vec![H2.into()];
        let proxy = Proxy::for_origin(&origin)?;
        Ok(Self { origin, tls: Some(Arc::new(tls).into()), proxy })
    }

    pub async fn dial(&self) -> Result<Connection, Failure> {
        let error = match tokio::time::timeout(TIMEOUT, self.connect()).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => text::with_causes(&*error),
            Err(_) => format!("no answer in {}", text::duration(TIMEOUT)),
        };
        let address = self.origin.authority().map_or("", |address| address.as_str());
        let via = self.proxy.as_ref().map(|proxy| format!(" through {proxy}")).unwrap_or_default();
        let hint = match error.contains("UnknownIssuer") {
            true => format!("; {HOW_TO_TRUST}"),
            false => String::new(),
        };
        Err(Failure::unreachable(format!("cannot connect to {address}{via}: {error}{hint}")))
    }

    async fn connect(&self) -> Result<Connection, BoxError> {
        let tcp = self.open_socket().await?;
        let Some(tls) = &self.tls else {
            return Connection::handshake(tcp, self.origin.clone()).await;
        };
        let host = self.origin.host().unwrap_or_default().trim_matches(['[', ']']);
        match tls.connect(ServerName::try_from(host.to_owned())?, tcp).await {
            Ok(tls) if tls.get_ref().1.alpn_protocol() == Some(H2) => {
                Connection::handshake(tls, self.origin.clone()).await
            }
            Err(error) if !declines_protocol(&error) => Err(error.into()),
            _ => Err(NO_H2.into()),
        }
    }

    async fn open_socket(&self) -> Result<TcpStream, BoxError> {
        let tcp = tcp_connector(GaiResolver::new());
        let Some(Proxy { intercept: proxy, .. }) = &self.proxy else {
            return Ok(tcp.oneshot(self.origin.clone()).await?.into_inner());
        };
        let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
        if let Some(auth) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(auth.clone());
        }
        Ok(tunnel.oneshot(self.origin.clone()).await?.into_inner())
    }
}

fn declines_protocol(error: &std::io::Error) -> bool {
    let alert = rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol);
    error.get_ref().and_then(|cause| cause.downcast_ref()) == Some(&alert)
}

fn tcp_connector<R>(resolver: R) -> HttpConnector<R> {
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(TCP_TIMEOUT));
    tcp
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use tokio::net::{TcpListener, TcpSocket};
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn an_address_that_never_answers_gives_way_to_the_next() {
        // A listener whose backlog is full ignores further connects.
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listeners =
            [socket.listen(1).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap()];
        let [silent, good] = listeners.each_ref().map(|listener| listener.local_addr().unwrap());
        let mut backlog = Vec::new();
        while let Ok(Ok(waiting)) =
            timeout(Duration::from_millis(200), TcpStream::connect(silent)).await
        {
            backlog.push(waiting);
        }

        let addresses = [silent, good, good, good, good];
        let resolver = tower::service_fn(move |_| ready(Ok::<_, BoxError>(addresses.into_iter())));
        let connected = tcp_connector(resolver).oneshot(Uri::from_static("http://tasks.test"));
        let socket = timeout(TIMEOUT, connected).await.unwrap().unwrap();
        assert_eq!(socket.inner().peer_addr().unwrap(), good);
    }
}
