package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/lanyard-sso/lanyard/internal/doctor"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/internal/term"
)

type doctorCmd struct {
	configFlag
	onlyFlag
	jsonFlag
}

func (c doctorCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	var findings []doctor.Finding
	failed := 0
	doctor.Run(ctx, settings, c.part(), func(f doctor.Finding) {
		findings = append(findings, f)
		if f.Result == doctor.Failed {
			failed++
		}
		if c.JSON {
			return
		}
		con.out.Linef("%-8s %s: %s", f.Result, f.Check, f.Detail)
		if f.Fix != "" {
			con.out.Linef("%-8s Fix: %s", "", f.Fix)
		}
	})
	if c.JSON {
		err = term.JSON(con.out, findings)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(findings))
	}
	return err
}

// readyCmd is a health check for an image that holds no other program.
type readyCmd struct{ configFlag }

func (c readyCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	scheme, address := "http://", settings.Listen
	if settings.TLS.CertFile != "" {
		scheme = "https://"
	}
	// `url` may lead to another node, so this goes to the listener itself.
	if host, port, _ := net.SplitHostPort(address); host == "" || net.ParseIP(host).IsUnspecified() {
		address = "127.0.0.1:" + port
	}
	// Its certificate is for another name, and the request holds no secret.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // see above
	_, err = outbound.Get(ctx, &http.Client{Transport: transport, Timeout: 5 * time.Second}, scheme+address+"/readyz")
	return con.done(err, "Ready.")
}
