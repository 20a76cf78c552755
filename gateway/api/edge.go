package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

var statuses = map[wire.Code]int{
	wire.CodeBadRequest:    http.StatusBadRequest,
	wire.CodeLoginRequired: http.StatusUnauthorized,
	wire.CodeForbidden:     http.StatusForbidden,
	wire.CodeNotFound:      http.StatusNotFound,
	wire.CodeConflict:      http.StatusConflict,
	wire.CodeTooLarge:      http.StatusRequestEntityTooLarge,
	wire.CodeRateLimited:   http.StatusTooManyRequests,
	wire.CodeUnavailable:   http.StatusServiceUnavailable,
}

// refusalOf returns what the client is told of an error. The cause of a fault goes
// to the log alone.
func (s *Server) refusalOf(c *echo.Context, err error) (*wire.Error, int) {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal, statuses[refusal.Code]
	}
	if status := echo.StatusCode(err); status != 0 {
		return wire.Errorf(wire.CodeNotFound, "this gateway serves nothing for this method and path"), status
	}
	if c.Request().Context().Err() == nil {
		s.c.Logger.Error("a request failed", "route", c.Path(), "error", err)
	}
	return wire.Errorf(wire.CodeUnavailable, "the gateway has a fault: try again in a moment"), http.StatusServiceUnavailable
}

func (s *Server) answerError(c *echo.Context, err error) {
	if response, _ := echo.UnwrapResponse(c.Response()); response.Committed {
		return
	}
	refusal, status := s.refusalOf(c, err)
	if refusal.RetryInMs > 0 {
		c.Response().Header().Set("Retry-After", strconv.FormatInt((refusal.RetryInMs+999)/1000, 10))
	}
	if status == http.StatusUnauthorized {
		c.Response().Header().Set("WWW-Authenticate", "Bearer")
	}
	if isPage(c.Request()) {
		s.c.Login.ShowError(c.Response(), status, refusal)
		return
	}
	_ = c.JSON(status, refusal) // it fails only when the client has gone
}

// oauthErrors words a route's refusals as RFC 8628 asks.
func (s *Server) oauthErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		err := next(c)
		if err == nil {
			return nil
		}
		if refusal, ok := errors.AsType[*wire.OAuthError](err); ok {
			return c.JSON(http.StatusBadRequest, refusal)
		}
		refusal, status := s.refusalOf(c, err)
		code := wire.OAuthInvalid
		switch refusal.Code {
		case wire.CodeRateLimited:
			code = wire.OAuthSlowDown
		case wire.CodeUnavailable:
			code = wire.OAuthUnavailable
		case wire.CodeLoginRequired, wire.CodeForbidden:
			code, status = wire.OAuthDenied, http.StatusBadRequest
		}
		return c.JSON(status, wire.OAuthError{Code: code, Description: refusal.Message})
	}
}

// read decodes a JSON body. An unknown field is refused: a misspelt scope would
// otherwise grant the whole document.
func read[T any](c *echo.Context) (body T, err error) {
	decoder := json.NewDecoder(c.Request().Body)
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&body); err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return body, nil
		} else if err == nil {
			err = errors.New("there is more after the first value")
		}
	}
	return body, badBody("JSON", err)
}

// parseForm refuses a form that cannot be read, whose fields would otherwise seem to be missing.
func parseForm(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		if err := c.Request().ParseForm(); err != nil {
			return badBody("form", err)
		}
		return next(c)
	}
}

func badBody(kind string, err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return wire.Errorf(wire.CodeTooLarge, "a request has at most %d KiB", tooLarge.Limit>>10)
	}
	return wire.Errorf(wire.CodeBadRequest, "the request's %s is wrong: %.200v", kind, err)
}

// reply answers with a service's result.
func reply[T any](c *echo.Context, result T, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, result)
}

func browser(serve http.HandlerFunc) echo.HandlerFunc { return echo.WrapHandler(serve) }

func address(c *echo.Context) string { return page.ClientAddress(c.Request()) }

func (s *Server) view(c *echo.Context) store.View { return s.c.Store.Read(c.Request().Context()) }

func (s *Server) take(limiter *ratelimit.Limiter, key string) error {
	if wait := limiter.Take(key, s.c.Store.Now()); wait > 0 {
		return &wire.Error{Code: wire.CodeRateLimited, Message: "there were too many requests: wait a moment and try again", RetryInMs: wait.Milliseconds()}
	}
	return nil
}

func (s *Server) limitAddress(limiter *ratelimit.Limiter) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
			if err := s.take(limiter, ratelimit.Network(address(c))); err != nil {
				return err
			}
			return next(c)
		}
	}
}

func bearer(c *echo.Context) (string, error) {
	scheme, token, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return "", wire.Errorf(wire.CodeLoginRequired, "this needs a login: run lanyard login")
	}
	return token, nil
}

// findSession returns a request's token and its login, which may have ended.
func (s *Server) findSession(c *echo.Context, limiters ...*ratelimit.Limiter) (string, *store.Session, error) {
	token, err := bearer(c)
	if err != nil {
		return "", nil, err
	}
	session, err := s.c.Directory.Find(s.view(c), token, store.LoginClient)
	if err != nil {
		return "", nil, err
	}
	// An ended login is limited apart, so that a stolen token cannot use up its person's rate.
	key := session.Member.ID
	if !session.Login.Live(s.c.Store.Now()) {
		key += " ended"
	}
	for i := 0; i < len(limiters) && err == nil; i++ {
		err = s.take(limiters[i], key)
	}
	return token, session, err
}

// caller is who made a request.
type caller struct {
	*store.Session
	actor events.Actor
}

type callerHandler func(*echo.Context, caller) error

func (s *Server) loggedIn(next callerHandler) echo.HandlerFunc {
	return func(c *echo.Context) error {
		_, session, err := s.findSession(c, s.people)
		if err == nil {
			session, err = s.c.Directory.Confirm(c.Request().Context(), session)
		}
		if err != nil {
			return err
		}
		actor := events.By(session.Member.Person, address(c))
		actor.Unprivileged = session.Member.Unprivileged
		return next(c, caller{session, actor})
	}
}
