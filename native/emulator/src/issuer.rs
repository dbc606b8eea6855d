//! Signs OIDC tokens with a key that lives as long as the process.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use rcgen::{CertificateParams, DnType, PublicKeyData, SignatureAlgorithm, SigningKey};
use rsa::PrivateKey;
use rsa::sha2::{Digest, Sha256};
use rsa::traits::PublicKeyParts;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::clock::{HOUR, between};

pub struct Issuer {
    url: String,
    key_id: String,
    key: OnceCell<PrivateKey>,
}

impl Issuer {
    pub fn new(url: String) -> Self {
        Self { url, key_id: format!("{:032x}", fastrand::u128(..)), key: OnceCell::new() }
    }

    pub fn discovery(&self) -> Value {
        json!({
            "issuer": self.url,
            "jwks_uri": format!("{}/jwks", self.url),
            "id_token_signing_alg_values_supported": ["RS256"],
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
        })
    }

    pub async fn key_set(&self) -> Result<Value, String> {
        let key = self.key().await?.to_public_key();
        let (n, e) = (BASE64.encode(key.n_bytes()), BASE64.encode(key.e_bytes()));
        Ok(
            json!({"keys": [{"kty": "RSA", "alg": "RS256", "use": "sig", "kid": self.key_id, "n": n, "e": e}]}),
        )
    }

    /// The form of Google's older endpoint, which several of its verifiers read.
    pub async fn certificates(&self) -> Result<Value, String> {
        let mut certificate = CertificateParams::default();
        certificate.serial_number = Some(1.into());
        certificate.distinguished_name.push(DnType::CommonName, "cloud-tasks-emulator");
        let signed = certificate.self_signed(&Signer::new(self.key().await?));
        Ok(json!({&self.key_id: signed.map_err(|error| error.to_string())?.pem()}))
    }

    pub async fn token(&self, email: &str, audience: &str) -> Result<String, String> {
        let key = self.key().await?;
        // The handler checks these times against the machine's clock, not the emulator's.
        let issued = between(UNIX_EPOCH, SystemTime::now());
        let subject = Sha256::digest(email)
            .iter()
            .take(8)
            .fold(0u64, |id, byte| id << 8 | u64::from(*byte))
            .to_string();
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.key_id});
        let claims = json!({
            "iss": self.url,
            "aud": audience,
            "sub": subject,
            "azp": subject,
            "email": email,
            "email_verified": true,
            "iat": issued.as_secs(),
            "exp": (issued + HOUR).as_secs(),
        });
        let signed =
            format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
        let signature =
            key.pkcs1v15_sign::<Sha256>(signed.as_bytes()).map_err(|error| error.to_string())?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }

    /// Made on first use, since it takes longer than the rest of the start.
    async fn key(&self) -> Result<&PrivateKey, String> {
        let generate = || async {
            let made =
                tokio::task::spawn_blocking(|| PrivateKey::new(&mut getrandom::SysRng, 2048)).await;
            made.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
        };
        self.key.get_or_try_init(generate).await
    }
}

/// The key as the certificate library wants it.
struct Signer<'a> {
    key: &'a PrivateKey,
    public_der: Vec<u8>,
}

impl<'a> Signer<'a> {
    fn new(key: &'a PrivateKey) -> Self {
        let public = key.to_public_key();
        let public_der = yasna::construct_der(|der| {
            der.write_sequence(|numbers| {
                numbers.next().write_bigint_bytes(&public.n_bytes(), true);
                numbers.next().write_bigint_bytes(&public.e_bytes(), true);
            });
        });
        Self { key, public_der }
    }
}

impl PublicKeyData for Signer<'_> {
    fn der_bytes(&self) -> &[u8] {
        &self.public_der
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_RSA_SHA256
    }
}

impl SigningKey for Signer<'_> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature = self.key.pkcs1v15_sign::<Sha256>(message);
        signature.map_err(|_| rcgen::Error::RemoteKeyError)
    }
}
