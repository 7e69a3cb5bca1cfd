package iap_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/iap"
)

const audience = "/projects/1/locations/europe-west3/services/curfew-console"

func TestAuthenticate(t *testing.T) {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime})
	t.Cleanup(cloud.Close)
	proxy, otherProxy := newProxy(t), newProxy(t)
	cloud.ServeIAPKeys(proxy)
	signToken := func(signer *emulator.IAP, modify func(*emulator.IAPClaims)) string {
		claims := emulator.NewIAPClaims(audience, "dev@example.com")
		modify(&claims)
		token, err := signer.SignToken(claims)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	valid := signToken(proxy, func(*emulator.IAPClaims) {})
	segments := strings.Split(valid, ".")
	replaceHeader := func(header string) string {
		return base64.RawURLEncoding.EncodeToString([]byte(header)) + "." + segments[1] + "." + segments[2]
	}
	otherPayload := strings.Split(signToken(proxy, func(c *emulator.IAPClaims) { c.Email = "oncall@example.com" }), ".")[1]

	for _, test := range []struct{ name, audience, token, expectedError string }{
		{"valid", audience, valid, ""},
		{"issued within the clock skew", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.IssuedAt += 20 }), ""},
		{"no configured audience", "", valid, "no IAP audience"},
		{"only the unsigned header", audience, "", "header is missing"},
		{"malformed", audience, "a.b.c", "algorithm"},
		{"expired", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.ExpiresAt = time.Now().Add(-time.Minute).Unix() }), "expired"},
		{"issued in the future", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.IssuedAt += 3600 }), "iat"},
		{"another key", audience, signToken(otherProxy, func(*emulator.IAPClaims) {}), "signature"},
		{"altered payload", audience, segments[0] + "." + otherPayload + "." + segments[2], "signature"},
		{"another issuer", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.Issuer = "https://accounts.google.com" }), "issuer"},
		{"another audience", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.Audience += "-staging" }), "audience"},
		{"no email", audience, signToken(proxy, func(c *emulator.IAPClaims) { c.Email = "" }), "no email"},
		{"RS256", audience, replaceHeader(`{"alg":"RS256","kid":"emulator"}`), "algorithm"},
		{"unsigned", audience, replaceHeader(`{"alg":"none"}`), "algorithm"},
		{"two algorithms", audience, replaceHeader(`{"alg":"ES256","ALG":"RS256","kid":"emulator"}`), "algorithm"},
	} {
		t.Run(test.name, func(t *testing.T) {
			authenticator, err := iap.NewAuthenticator(test.audience, emulator.GetEndpoint("console")+"/iap/verify/public_key-jwk", cloud.NewClient())
			if err != nil {
				t.Fatal(err)
			}
			r := httptest.NewRequest(http.MethodGet, "/", nil)
			r.Header.Set(emulator.IAPAssertionHeader, test.token)
			r.Header.Set("X-Goog-Authenticated-User-Email", "accounts.google.com:oncall@example.com")
			email, err := authenticator.Authenticate(r)
			if test.expectedError == "" && (err != nil || email != "dev@example.com") {
				t.Errorf("actual %q, %v; expected dev@example.com", email, err)
			}
			if test.expectedError != "" && (email != "" || err == nil || !strings.Contains(err.Error(), test.expectedError)) {
				t.Errorf("actual %q, %v; expected an error that contains %q", email, err, test.expectedError)
			}
		})
	}
}

func newProxy(t *testing.T) *emulator.IAP {
	t.Helper()
	proxy, err := emulator.NewIAP()
	if err != nil {
		t.Fatal(err)
	}
	return proxy
}
