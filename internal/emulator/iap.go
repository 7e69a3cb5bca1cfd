package emulator

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// IAPAssertionHeader is the header in which Identity-Aware Proxy passes its signed token.
const IAPAssertionHeader = "X-Goog-IAP-JWT-Assertion"

const (
	iapKeyID         = "emulator"
	iapTokenLifetime = 10 * time.Minute
)

// IAPClaims is the payload of an IAP token.
type IAPClaims struct {
	Issuer    string `json:"iss"`
	Audience  string `json:"aud"`
	Subject   string `json:"sub"`
	Email     string `json:"email,omitzero"`
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp"`
}

// NewIAPClaims returns the claims that IAP issues now. Their times are real, not emulated,
// because Google's validators have no injectable clock.
func NewIAPClaims(audience, email string) IAPClaims {
	now := time.Now()
	return IAPClaims{
		Issuer: "https://cloud.google.com/iap", Audience: audience, Email: email,
		Subject:  "accounts.google.com:" + strconv.FormatUint(hashString(email), 10),
		IssuedAt: now.Unix(), ExpiresAt: now.Add(iapTokenLifetime).Unix(),
	}
}

// GetIAPAudience returns the audience of the tokens for a Cloud Run service.
func GetIAPAudience(project, region, service string) string {
	return "/projects/" + GetProjectNumber(project) + "/locations/" + region + "/services/" + service
}

// IAP is an emulated Identity-Aware Proxy with its own ES256 key.
type IAP struct {
	publicKey jose.JSONWebKey
	signer    jose.Signer
}

// NewIAP generates a signing key.
func NewIAP() (*IAP, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	privateKey := jose.JSONWebKey{Key: key, KeyID: iapKeyID, Algorithm: string(jose.ES256), Use: "sig"}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: privateKey}, new(jose.SignerOptions).WithType("JWT"))
	return &IAP{privateKey.Public(), signer}, err
}

// ServeIAPKeys publishes the public key of iap at /iap/verify/public_key-jwk. It can be called once.
func (e *Emulator) ServeIAPKeys(iap *IAP) {
	e.Handle("GET /iap/verify/public_key-jwk", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "public, max-age=3000")
		WriteJSON(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{iap.publicKey}})
	}))
}

// SignToken returns a JWT with the given claims.
func (iap *IAP) SignToken(claims IAPClaims) (string, error) {
	signature, err := iap.signer.Sign(mustMarshal(claims))
	if err != nil {
		return "", err
	}
	return signature.CompactSerialize()
}

// SignRequest changes the headers of r as IAP does for a caller who is signed in as email:
// it removes the client's credentials and x-goog headers, and adds its own.
func (iap *IAP) SignRequest(r *http.Request, audience, email string) error {
	claims := NewIAPClaims(audience, email)
	token, err := iap.SignToken(claims)
	if err != nil {
		return err
	}
	for name := range r.Header {
		if name == "Authorization" || strings.HasPrefix(name, "X-Goog-") {
			r.Header.Del(name)
		}
	}
	r.Header.Set(IAPAssertionHeader, token)
	r.Header.Set("X-Goog-Authenticated-User-Email", "accounts.google.com:"+email)
	r.Header.Set("X-Goog-Authenticated-User-Id", claims.Subject)
	return nil
}
