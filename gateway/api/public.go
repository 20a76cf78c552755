package api

import (
	"github.com/go-jose/go-jose/v4"
	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/wire"
)

func (s *Server) discovery(c *echo.Context) error {
	enabled, err := s.c.Providers.Enabled(s.view(c))
	names := make([]string, len(enabled))
	for i, p := range enabled {
		names[i] = p.Config.Name
	}
	return reply(c, wire.Discovery{V: 1, URL: s.c.URL, Root: s.c.Keys.Root(), Relay: s.c.RelayURL, Providers: names}, err)
}

// jwks lists every key whose signature is still worth anything.
func (s *Server) jwks(c *echo.Context) error {
	all, err := s.c.Keys.List(c.Request().Context())
	if err != nil {
		return err
	}
	var set jose.JSONWebKeySet
	for _, key := range all {
		public, err := key.Public.ECDSA()
		if err != nil {
			return err
		}
		if key.Root || key.Revoked.IsZero() && key.Expires.After(s.c.Store.Now()) {
			set.Keys = append(set.Keys, jose.JSONWebKey{Key: public, KeyID: key.ID, Algorithm: string(jose.ES256), Use: "sig"})
		}
	}
	return reply(c, set, nil)
}

func (s *Server) revocations(c *echo.Context) error {
	chain, err := s.c.Revocations.Current(c.Request().Context())
	return reply(c, wire.Revocations{Chain: chain}, err)
}
