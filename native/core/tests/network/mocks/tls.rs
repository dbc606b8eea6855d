//! A certificate authority that lives as long as the test run.

use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::{Security, Socket};

/// A client reaches the second name only through the mock proxy.
const NAMES: [&str; 2] = ["127.0.0.1", "iamcredentials.googleapis.com"];

pub static AUTHORITY: LazyLock<CertifiedIssuer<KeyPair>> = LazyLock::new(authority);

pub fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    let key = KeyPair::generate().unwrap();
    params
        .distinguished_name
        .push(DnType::CommonName, format!("Test CA {}", rand::random::<u32>()));
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, key).unwrap()
}

pub async fn accept(
    socket: TcpStream,
    security: Security,
    protocol: &str,
) -> Option<Box<dyn Socket>> {
    if security == Security::Plain {
        return Some(Box::new(socket));
    }
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(NAMES.map(String::from)).unwrap();
    let certificate = params.signed_by(&key, &AUTHORITY).unwrap();
    // The client that is calling has installed the provider.
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.into()],
            PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        )
        .unwrap();
    config.alpn_protocols = Vec::from_iter((security == Security::Tls).then(|| protocol.into()));
    Some(Box::new(TlsAcceptor::from(Arc::new(config)).accept(socket).await.ok()?))
}
