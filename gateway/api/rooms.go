package api

import (
	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/issuing"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/wire"
)

// certificate leaves confirming the login to Issue, which records a refusal.
func (s *Server) certificate(c *echo.Context) error {
	token, session, err := s.findSession(c, s.people, s.certificates)
	if err != nil {
		return err
	}
	request, err := read[wire.CertificateRequest](c)
	if err != nil {
		return err
	}
	certificate, err := s.c.Issuing.Issue(c.Request().Context(), issuing.Request{CertificateRequest: request, Token: token, Address: address(c), Session: session})
	return reply(c, certificate, err)
}

func (s *Server) rooms(c *echo.Context, who caller) error {
	rooms, err := s.c.Policy.RoomsOf(s.view(c), who.Member)
	described := make([]wire.Room, len(rooms))
	for i := 0; i < len(rooms) && err == nil; i++ {
		described[i], err = s.describe(rooms[i])
	}
	return reply(c, described, err)
}

func (s *Server) createRoom(c *echo.Context, who caller) error {
	request, err := read[wire.CreateRoom](c)
	if err != nil {
		return err
	}
	room, err := s.c.Policy.CreateRoom(c.Request().Context(), who.actor, request)
	if err != nil {
		return err
	}
	described, err := s.describe(room)
	return reply(c, described, err)
}

func (s *Server) describe(room policy.Room) (wire.Room, error) {
	spec, err := policy.SpecOf(room.Room)
	return wire.Room{Name: room.Name, URL: s.c.RelayURL + room.Name, Spec: spec, Label: room.Label, Access: room.Access, Created: room.Created.Time()}, err
}

func (s *Server) grants(c *echo.Context, who caller) error {
	grants, err := s.c.Policy.GrantsFor(s.view(c), who.Member, c.Param("room"))
	return reply(c, grants, err)
}

// grantRequest tells a missing role from `none`, which removes a grant.
type grantRequest struct {
	wire.Grant
	Role *certs.Role `json:"role"`
}

func (s *Server) setGrant(c *echo.Context, who caller) error {
	request, err := read[grantRequest](c)
	if err != nil {
		return err
	}
	if request.Role == nil {
		return wire.Errorf(wire.CodeBadRequest, "role is missing: use reader, commenter, writer, owner or none")
	}
	request.Grant.Role = *request.Role
	result, err := s.c.Policy.SetGrant(c.Request().Context(), who.actor, c.Param("room"), request.Grant)
	return reply(c, result, err)
}
