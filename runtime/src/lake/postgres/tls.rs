//! TLS, with the server's certificate checked as far as `sslmode` says.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, Result, bail, error};

/// `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.
pub(super) struct TlsSettings {
    pub mode: Option<String>,
    pub root: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

#[derive(Debug)]
enum Trust {
    Anyone,
    SignedBy(RootCertStore),
    SignedForItsNameBy(RootCertStore),
}

impl TlsSettings {
    pub fn connector(self) -> Result<(SslMode, MakeRustlsConnect)> {
        let wants_system = self.root.as_deref() == Some("system");
        let root = file(self.root.filter(|_| !wants_system), "root.crt").filter(|_| !wants_system);
        let own_roots = || root.as_deref().map(certificates).transpose().map(|found| found.map(store));
        let (mode, trust) =
            match self.mode.as_deref().unwrap_or(if wants_system { "verify-full" } else { "prefer" }) {
                "verify-full" => {
                    let roots =
                        own_roots()?.unwrap_or_else(|| store(rustls_native_certs::load_native_certs().certs));
                    (SslMode::Require, Trust::SignedForItsNameBy(roots))
                }
                // Anyone can have a public authority sign a certificate for some other name.
                _ if wants_system => {
                    bail!(InvalidArgument, "`sslrootcert=system` needs `sslmode=verify-full`")
                }
                "verify-ca" => match own_roots()? {
                    Some(roots) => (SslMode::Require, Trust::SignedBy(roots)),
                    None => bail!(
                        InvalidArgument,
                        "`sslmode=verify-ca` needs `sslrootcert`, the file of the authority's certificate"
                    ),
                },
                "require" => (SslMode::Require, own_roots()?.map_or(Trust::Anyone, Trust::SignedBy)),
                "prefer" | "allow" => (SslMode::Prefer, Trust::Anyone),
                "disable" => (SslMode::Disable, Trust::Anyone),
                _ => bail!(
                    InvalidArgument,
                    "`sslmode` is disable, allow, prefer, require, verify-ca or verify-full"
                ),
            };
        #[allow(
            deprecated,
            reason = "the HTTP client uses it too, and the other provider needs a long C build"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier = Arc::new(Verifier { trust, algorithms: provider.signature_verification_algorithms });
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::other)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let config = match (file(self.certificate, "postgresql.crt"), file(self.key, "postgresql.key")) {
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(&key).map_err(|cause| unreadable(&key, cause))?;
                builder
                    .with_client_auth_cert(certificates(&certificate)?, key)
                    .map_err(|cause| unreadable(&certificate, cause))?
            }
            (Some(_), None) => {
                bail!(InvalidArgument, "`sslcert` needs `sslkey`, the file of its private key")
            }
            (None, _) => builder.with_no_client_auth(),
        };
        Ok((mode, MakeRustlsConnect::new(config)))
    }
}

/// The one that is given, or else libpq's usual one if it is there.
fn file(given: Option<String>, usual: &str) -> Option<PathBuf> {
    given
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".postgresql").join(usual)).filter(|path| path.exists()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|cause| unreadable(path, cause))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    error!(InvalidArgument, "{} cannot be used for TLS ({cause}); name a file in PEM form", path.display())
}

fn store(certificates: Vec<CertificateDer<'static>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    roots
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Trust::SignedBy(roots) | Trust::SignedForItsNameBy(roots) = &self.trust {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if matches!(self.trust, Trust::SignedForItsNameBy(_)) {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
