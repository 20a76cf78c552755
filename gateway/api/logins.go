package api

import (
	"crypto/sha256"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func (s *Server) callback(c *echo.Context) error {
	s.c.Login.Callback(c.Response(), c.Request(), c.Param("provider"))
	return nil
}

func (s *Server) providerLogout(c *echo.Context) error {
	return s.c.Login.ReceiveLogout(c.Response(), c.Request(), c.Param("provider"))
}

func (s *Server) metadata(c *echo.Context) error {
	document, err := s.c.Login.Metadata(c.Request(), c.Param("provider"))
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "application/samlmetadata+xml", document)
}

func (s *Server) token(c *echo.Context) error {
	request, err := read[wire.TokenRequest](c)
	if err != nil {
		return err
	}
	token, err := s.c.Login.Redeem(c.Request().Context(), request)
	if err != nil {
		return err
	}
	response, err := s.welcome(c, token)
	return reply(c, response, err)
}

func (s *Server) workloadToken(c *echo.Context) error {
	request, err := read[wire.WorkloadRequest](c)
	if err != nil {
		return err
	}
	token, err := s.c.Login.Workload(c.Request().Context(), request, address(c))
	if err != nil {
		return err
	}
	response, err := s.welcome(c, token)
	return reply(c, response, err)
}

func (s *Server) welcome(c *echo.Context, token string) (wire.TokenResponse, error) {
	view := s.view(c)
	session, err := s.c.Directory.Find(view, token, store.LoginClient)
	if err != nil {
		return wire.TokenResponse{}, err
	}
	me, err := s.c.Directory.Me(view, session)
	return wire.TokenResponse{Token: token, Me: me}, err
}

func (s *Server) deviceCode(c *echo.Context) error {
	r := c.Request()
	code, err := s.c.Login.StartDevice(wire.Device{ID: r.PostFormValue("device_id"), Name: r.PostFormValue("device_name")}, address(c))
	return reply(c, code, err)
}

func (s *Server) deviceToken(c *echo.Context) error {
	r := c.Request()
	if r.PostFormValue("grant_type") != wire.DeviceGrantType {
		return &wire.OAuthError{Code: wire.OAuthUnsupported, Description: "grant_type must be " + wire.DeviceGrantType}
	}
	code := r.PostFormValue("device_code")
	if key := sha256.Sum256([]byte(code)); s.take(s.polls, string(key[:])) != nil {
		return &wire.OAuthError{Code: wire.OAuthSlowDown, Description: "the device polls faster than its interval"}
	}
	token, err := s.c.Login.PollDevice(r.Context(), code)
	if err != nil {
		return err
	}
	response, err := s.welcome(c, token)
	return reply(c, wire.DeviceToken{AccessToken: token, TokenType: "Bearer", Me: response.Me}, err)
}

func (s *Server) logout(c *echo.Context) error {
	token, err := bearer(c)
	if err == nil {
		err = s.c.Directory.Logout(c.Request().Context(), token, address(c))
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Server) me(c *echo.Context, who caller) error {
	me, err := s.c.Directory.Me(s.view(c), who.Session)
	return reply(c, me, err)
}

func (s *Server) offboard(c *echo.Context, who caller) error {
	person, err := s.namedPerson(c)
	if err != nil {
		return err
	}
	done, err := s.c.Directory.Offboard(c.Request().Context(), who.actor, person.ID)
	return reply(c, done, err)
}

func (s *Server) reinstate(c *echo.Context, who caller) error {
	person, err := s.namedPerson(c)
	if err != nil {
		return err
	}
	done, err := s.c.Directory.Reinstate(c.Request().Context(), who.actor, person.ID)
	return reply(c, done, err)
}

func (s *Server) namedPerson(c *echo.Context) (store.Person, error) {
	request, err := read[wire.PersonRequest](c)
	if err != nil {
		return store.Person{}, err
	}
	return s.c.Directory.Resolve(s.view(c), request.Person, request.Provider)
}
