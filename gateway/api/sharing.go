package api

import (
	"cmp"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/issuing"
	"github.com/lanyard-sso/lanyard/wire"
)

func (s *Server) routeSharing() {
	s.echo.GET(wire.PathInvites(":room"), s.loggedIn(s.invites))
	s.echo.POST(wire.PathInvites(":room"), s.loggedIn(s.createInvite))
	s.echo.DELETE(wire.PathInvite(":room", ":invite"), s.loggedIn(s.revokeInvite))
	s.echo.GET(wire.PathRotation(":room"), s.loggedIn(s.rotation))
	s.echo.POST(wire.PathRotation(":room"), s.loggedIn(s.rotateRoom))
}

func (s *Server) invites(c *echo.Context, who caller) error {
	invites, err := s.c.Policy.InvitesFor(s.view(c), who.Member, c.Param("room"))
	return reply(c, invites, err)
}

func (s *Server) createInvite(c *echo.Context, who caller) error {
	request, err := read[wire.InviteRequest](c)
	if err != nil {
		return err
	}
	token, err := bearer(c)
	if err != nil {
		return err
	}
	issued, err := s.c.Issuing.Invite(c.Request().Context(), s.c.Policy, issuing.InviteRequest{InviteRequest: request, Room: c.Param("room"), Token: token, Actor: who.actor})
	return reply(c, issued, err)
}

func (s *Server) revokeInvite(c *echo.Context, who caller) error {
	invite, err := s.c.Policy.RevokeInvite(c.Request().Context(), who.actor, c.Param("room"), c.Param("invite"))
	return reply(c, invite, err)
}

func (s *Server) rotation(c *echo.Context, who caller) error {
	moved, err := s.c.Policy.RotationFor(s.view(c), who.Member, c.Param("room"))
	if moved == nil {
		return cmp.Or[error](err, wire.Errorf(wire.CodeNotFound, "this room has not moved"))
	}
	return reply(c, wire.Rotation{By: moved.Actor, At: moved.At.Time()}, nil)
}

func (s *Server) rotateRoom(c *echo.Context, who caller) error {
	request, err := read[wire.RotationRequest](c)
	if err != nil {
		return err
	}
	room, err := s.c.Policy.Rotate(c.Request().Context(), who.actor, c.Param("room"), request.Identity)
	if err != nil {
		return err
	}
	described, err := s.describe(room)
	return reply(c, described, err)
}
