//! The certificate authority of one trial.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

use crate::{TapError, TlsPort};

/// Its key is made afresh and never leaves memory, so trusting it means nothing after the trial.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self, TapError> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Range authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    /// For the agent's host to trust.
    pub fn certificate_pem(&self) -> String {
        self.0.pem()
    }

    /// Makes the certificate of an entry port that is reached by these host names and addresses.
    pub fn port(&self, names: &[String]) -> Result<TlsPort, TapError> {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, names.first().map_or("entry", String::as_str));
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Strict clients, such as Python from 3.13, refuse a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.0)?;
        TlsPort::new(certificate.into(), key.into())
    }
}
