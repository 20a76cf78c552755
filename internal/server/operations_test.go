package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/relay"
)

func TestQuotasAndRetentionReachTheParts(t *testing.T) {
	s, _ := serve(t, Both, func(c *config.Config, _ string) {
		c.Relay = config.Relay{
			MaxSockets: 1, MaxRoomSockets: 2, MaxRoomMiB: 3, MaxMessagesPerSecond: 4, MaxMiBPerSecond: 5,
			MaxTransferMiB: 64, MaxOpenRooms: 7, MaxOpenRoomMiB: 8, MaxOpenBlobMiB: 9,
		}
		c.Retention = config.Retention{EventDays: new(uint32(400)), BentoRoomDays: 2}
	})
	got := s.Relay.Limits()
	want := relay.Limits{
		Sockets: 1, RoomSockets: 2, RoomBytes: 3 << 20, MessagesPerSecond: 4, BytesPerSecond: 5 << 20,
		LargeBytes: 64 << 20, OpenRoomCount: 7, OpenRoomBytes: 8 << 20, OpenBlobBytes: 9 << 20, BentoRoomLife: 48 * time.Hour,
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if !value.IsZero() && !value.Equal(reflect.ValueOf(got).FieldByIndex(field.Index)) {
			t.Errorf("%s is not %v: %+v", field.Name, value, got)
		}
	}
	if days := must(s.Gateway.Policy.Settings(s.Gateway.Store.Read(t.Context()))).EventDays; days != 400 {
		t.Errorf("events are kept for %d days", days)
	}
}

func TestACommandMakesAndMigratesNoTable(t *testing.T) {
	c := config.Config{Data: t.TempDir(), MasterKey: strings.Repeat("07", 32)}
	storage := GatewayStorage(c)
	db := must(sqldb.Open(t.Context(), storage.Source))
	defer db.Close()
	if _, err := OpenGateway(t.Context(), c); !errors.Is(err, ErrNoInstallation) {
		t.Errorf("on an empty database: %v", err)
	}
	const first = "sqlite/00001_gateway.sql"
	must(0, db.Migrate(t.Context(), fstest.MapFS{first: {Data: must(fs.ReadFile(storage.Migrations, first))}}, storage.VersionTable))
	if _, err := OpenGateway(t.Context(), c); err == nil || !strings.Contains(err.Error(), "older release") || must(storage.Installed(t.Context())) != 1 {
		t.Errorf("on an older database: %v", err)
	}
}

func TestStrangersCannotFillTheLog(t *testing.T) {
	var logged bytes.Buffer
	s := &Server{logger: slog.New(slog.NewTextHandler(&logged, nil))}
	failure := errors.New("down")
	s.readiness.probes = []probe{{"it", func(ctx context.Context) error { return cmp.Or(ctx.Err(), failure) }}}
	for range 3 {
		_, _ = httpErrors{s.logger}.Write([]byte("http: TLS handshake error from 192.0.2.1:1: EOF\n"))
		if got := s.unready(t.Context()); got != "it" {
			t.Errorf("waiting for %q", got)
		}
	}
	hungUp, cancel := context.WithCancel(t.Context())
	cancel()
	if failure = nil; s.unready(hungUp) != "" || strings.Count(logged.String(), "\n") != 2 {
		t.Errorf("want one line for each change, got %s", &logged)
	}
}
