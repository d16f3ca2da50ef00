"""A throwaway authority that can vouch for Telegram's host alone."""

import secrets
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

TELEGRAM_HOST = "api.telegram.org"
# Longer than any run. The keys end with the process.
LIFETIME = timedelta(days=3650)
CLOCK_SLACK = timedelta(days=1)

_ONLY_TELEGRAM = x509.NameConstraints(
    permitted_subtrees=[x509.DNSName(TELEGRAM_HOST)],
    excluded_subtrees=[x509.IPAddress(ip_network(everywhere)) for everywhere in ("0.0.0.0/0", "::/0")],
)
_ONLY_CERTIFICATES = x509.KeyUsage(
    key_cert_sign=True,
    crl_sign=False,
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


class Certificates(NamedTuple):
    authority_pem: bytes
    server: ssl.SSLContext


def make_certificates() -> Certificates:
    """The authority's key signs twice, and is then dropped."""
    authority_key, server_key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    # A run inside another trusts both authorities, and libraries look one up by its name.
    issuer = _name(f"threadline run {secrets.token_hex(4)}")
    authority = (
        _certificate(issuer, issuer, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_ONLY_CERTIFICATES, critical=True)
        .add_extension(_ONLY_TELEGRAM, critical=True)
        .sign(authority_key, SHA256())
    )
    server = (
        _certificate(_name(TELEGRAM_HOST), issuer, server_key)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(TELEGRAM_HOST)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), critical=False)
        .sign(authority_key, SHA256())
    )
    return Certificates(authority.public_bytes(Encoding.PEM), _server_context(server, server_key))


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _certificate(subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now, public_key = datetime.now(UTC), key.public_key()
    return x509.CertificateBuilder(
        issuer, subject, public_key, x509.random_serial_number(), now - CLOCK_SLACK, now + LIFETIME
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)


def _server_context(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> ssl.SSLContext:
    """`ssl` loads a key only from a file, so the server's is written under a password that stays in memory."""
    context, password = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), secrets.token_hex().encode()
    with NamedTemporaryFile() as file:
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password)))
        file.write(certificate.public_bytes(Encoding.PEM))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context
