// Package iap authenticates HTTP requests by the signed header of Identity-Aware Proxy.
// The unsigned X-Goog-Authenticated-User headers are never read.
package iap

import (
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/auth/credentials/idtoken"
)

// KeysURL serves the public keys of Google's IAP.
const KeysURL = "https://www.gstatic.com/iap/verify/public_key-jwk"

const (
	assertionHeader = "X-Goog-IAP-JWT-Assertion"
	issuer          = "https://cloud.google.com/iap"
	algorithm       = "ES256"
	maxClockSkew    = 30 * time.Second
)

// Authenticator validates the tokens that IAP issues for one audience.
type Authenticator struct {
	audience  string
	validator *idtoken.Validator
}

// NewAuthenticator returns an Authenticator that reads the signing keys from keysURL with client.
// If audience is empty, it rejects every request.
func NewAuthenticator(audience, keysURL string, client *http.Client) (*Authenticator, error) {
	validator, err := idtoken.NewValidator(&idtoken.ValidatorOptions{Client: client, ES256CertsURL: keysURL})
	return &Authenticator{audience, validator}, err
}

// Authenticate returns the email address of the caller of r.
func (a *Authenticator) Authenticate(r *http.Request) (email string, err error) {
	token := r.Header.Get(assertionHeader)
	switch {
	case a.audience == "": // idtoken would accept any audience
		return "", errors.New("no IAP audience is configured")
	case token == "":
		return "", fmt.Errorf("the %s header is missing", assertionHeader)
	}
	// idtoken also accepts RS256, with which any service account can obtain a token for any audience.
	if actual := parseAlgorithm(token); actual != algorithm {
		return "", fmt.Errorf("the token's algorithm is %.20q, expected %s", actual, algorithm)
	}
	payload, err := a.validator.Validate(r.Context(), token, a.audience)
	if err != nil {
		return "", err
	}
	email, _ = payload.Claims["email"].(string)
	switch {
	case payload.Issuer != issuer:
		return "", fmt.Errorf("the token's issuer is %.80q, expected %s", payload.Issuer, issuer)
	case time.Until(time.Unix(payload.IssuedAt, 0)) > maxClockSkew:
		return "", errors.New("the token's iat claim is in the future")
	case email == "":
		return "", errors.New("the token has no email claim")
	}
	return email, nil
}

// parseAlgorithm returns the alg header of a JWT, or "" if the header is malformed.
func parseAlgorithm(token string) string {
	encoded, _, _ := strings.Cut(token, ".")
	var header struct {
		Algorithm string `json:"alg"`
	}
	// idtoken matches names case-insensitively. With this option, "alg" beside "ALG" is a duplicate and an error.
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(data, &header, json.MatchCaseInsensitiveNames(true)) != nil {
		return ""
	}
	return header.Algorithm
}
