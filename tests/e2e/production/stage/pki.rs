//! Certificates that are made for each run.

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

#[derive(Clone)]
pub struct Certificate {
    pub x509: X509,
    pub key: PKey<Private>,
}

impl Certificate {
    pub fn authority(name: &str) -> Self {
        Self::make(name, None)
    }

    /// For the host `name`, and with the subject `CN=name,O=tests`.
    pub fn issue(&self, name: &str) -> Self {
        Self::make(name, Some(self))
    }

    fn make(name: &str, issuer: Option<&Self>) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("O", "tests").unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let mut x509 = X509::builder().unwrap();
        x509.set_version(2).unwrap();
        x509.set_serial_number(&BigNum::from_u32(1).unwrap().to_asn1_integer().unwrap()).unwrap();
        x509.set_subject_name(&subject).unwrap();
        x509.set_issuer_name(issuer.map_or(&*subject, |issuer| issuer.x509.subject_name())).unwrap();
        x509.set_not_before(&Asn1Time::from_unix(1_700_000_000).unwrap()).unwrap();
        x509.set_not_after(&Asn1Time::days_from_now(2).unwrap()).unwrap();
        x509.set_pubkey(&key).unwrap();
        let extension = match issuer {
            None => BasicConstraints::new().critical().ca().build(),
            Some(_) => SubjectAlternativeName::new().dns(name).build(&x509.x509v3_context(None, None)),
        };
        x509.append_extension(extension.unwrap()).unwrap();
        x509.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
        Self { x509: x509.build(), key }
    }

    pub fn pem(&self) -> String {
        String::from_utf8(self.x509.to_pem().unwrap()).unwrap()
    }

    pub fn key_pem(&self) -> String {
        String::from_utf8(self.key.private_key_to_pem_pkcs8().unwrap()).unwrap()
    }

    pub fn with_key(&self) -> String {
        self.key_pem() + &self.pem()
    }

    pub fn pkcs12(&self, password: &str) -> Vec<u8> {
        Pkcs12::builder()
            .name("client")
            .pkey(&self.key)
            .cert(&self.x509)
            .build2(password)
            .unwrap()
            .to_der()
            .unwrap()
    }

    pub fn acceptor(&self) -> SslAcceptor {
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        acceptor.set_certificate(&self.x509).unwrap();
        acceptor.set_private_key(&self.key).unwrap();
        acceptor.build()
    }
}
