package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// compareViews reads the relay's log twice: without the room's secret, and with it.
func (s *story) compareViews(ctx context.Context) error {
	collab, err := s.ada.device.Collab(s.ada.file)
	if err != nil {
		return err
	}
	reader, err := joinModified(ctx, s.ada.login, collab)
	if err != nil {
		return err
	}
	defer reader.conn.Close()
	spec := reader.collab.Trust.Spec
	member, err := replica.New(spec, reader.collab.Key)
	if err != nil {
		return err
	}

	const indent = " "
	rows := [][]string{{indent, "#", "THE RELAY SAW", "", "", "│", "MEMBERS SAW"}}
	chains := map[certs.Hash]certs.Chain{}
	for _, message := range reader.log {
		if message.Control == wire.CtlChain {
			chains[message.ChainText.ID()] = message.ChainText
			member.AddChain(message.ChainText)
			continue
		}
		grant, err := trust.Verify(spec.Anchor, spec.Name(), chains[message.Chain], time.UnixMilli(message.T))
		if err != nil {
			return err
		}
		outcome, err := member.Apply(&message.Entry)
		if err != nil || outcome.Signer == nil {
			return fmt.Errorf("entry %d does not verify: %w", message.Q, err)
		}
		rows = append(rows, []string{
			indent, fmt.Sprint(message.Q), fmt.Sprintf("key %.6s…", grant.Key.Fingerprint()), grant.Access.Role.String(),
			fmt.Sprintf("%.8s… %3d B", b64.Encode(message.Ciphertext), len(message.Ciphertext)), "│", outcome.Signer.Name, describe(outcome),
		})
	}
	s.out.Table(rows)
	return s.searchRelayStorage(spec.Name())
}

func describe(outcome *replica.Outcome) string {
	if outcome.Kind == wire.KindInit {
		return "the first version"
	}
	var parts []string
	for _, verdict := range outcome.Verdicts {
		part := verdict.Target
		if verdict.Dropped != "" {
			part = "DROPPED: " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

func (s *story) searchRelayStorage(room string) error {
	files, err := filepath.Glob(filepath.Join(s.config.Data, "relay.db*"))
	if err != nil {
		return err
	}
	var stored strings.Builder
	for _, path := range files {
		if strings.HasSuffix(path, "-shm") {
			continue // SQLite's index of the log holds no data, and must not be opened twice.
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		stored.Write(data)
	}
	words := []string{"Lisbon", "million", "strategy", "budget", remark, "product", "finance", "lawyers"}
	for _, p := range s.everyone() {
		words = append(words, p.Name, p.Email)
	}
	holds := func(word string) bool { return strings.Contains(stored.String(), word) }
	return s.claim(holds(room) && !slices.ContainsFunc(words, holds),
		"A search of the relay's files finds the room's random name, and no text, slide id, name, email or group.")
}
