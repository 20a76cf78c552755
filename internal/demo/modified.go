package demo

import (
	"context"
	"fmt"
	"net/url"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// modifiedClient speaks the wire with a true certificate, and without the honest
// client's check of its own edits.
type modifiedClient struct {
	conn   client.Conn
	collab wire.Collab
	key    *certs.PrivateKey
	chain  certs.Chain
	// log is the room's whole log, as the relay sent it.
	log []*wire.Message
	at  wire.Position
}

// SetTextUnchecked has a modified client rewrite an element, whatever the login's grant.
// It returns the op's place in the log.
func SetTextUnchecked(ctx context.Context, login *account.Account, collab wire.Collab, slide, element, text string) (q uint64, err error) {
	m, err := joinModified(ctx, login, collab)
	if err != nil {
		return 0, err
	}
	defer m.conn.Close()
	return m.setText(ctx, slide, element, text)
}

func joinModified(ctx context.Context, login *account.Account, collab wire.Collab) (m *modifiedClient, err error) {
	m = &modifiedClient{collab: collab}
	if m.key, err = certs.GenerateKey(); err != nil {
		return nil, err
	}
	certificate, err := login.Certificate(ctx, m.collab.Trust.Name(), m.collab.Key.IdentityKey(), m.key)
	if err != nil {
		return nil, err
	}
	m.chain = certificate.Chain
	if m.conn, err = socket.Dial(ctx, m.collab.Room); err != nil {
		return nil, err
	}
	if err := m.join(ctx); err != nil {
		_ = m.conn.Close()
		return nil, err
	}
	return m, nil
}

func (m *modifiedClient) join(ctx context.Context) error {
	address, err := url.Parse(m.collab.Room)
	if err != nil {
		return err
	}
	challenge, err := m.await(ctx, wire.CtlChallenge)
	if err != nil {
		return err
	}
	proof, err := certs.Sign(m.key, wire.JoinDigest(challenge.Nonce, m.collab.Trust.Name(), address.Host))
	if err != nil {
		return err
	}
	join := wire.Message{Control: wire.CtlJoin, Join: &wire.Join{Spec: m.collab.Trust.Spec, Chain: m.chain, Proof: proof, Full: true}}
	if err := m.conn.Write(ctx, join.Encode()); err != nil {
		return err
	}
	ready, err := m.await(ctx, wire.CtlReady)
	if err == nil {
		m.at = ready.At
	}
	return err
}

// await reads up to a control message, and keeps the entries and chains on the way.
func (m *modifiedClient) await(ctx context.Context, control wire.Control) (*wire.Message, error) {
	for {
		data, err := m.conn.Read(ctx)
		if err != nil {
			return nil, err
		}
		message, err := wire.DecodeMessage(data)
		switch {
		case err != nil:
			return nil, err
		case message.Error != nil:
			return nil, message.Error
		case message.Control == control:
			return message, nil
		case message.Control == wire.CtlChain || message.Kind.Logged():
			m.log = append(m.log, message)
		}
	}
}

func (m *modifiedClient) setText(ctx context.Context, slide, element, text string) (q uint64, err error) {
	payload := replica.Payload{Seen: m.at, Batch: 1}
	// The Lamport value is above every other in this log, so only a verdict can stop the op.
	payload.Body = fmt.Appendf(nil, `[{"op":"set","a":%q,"s":1,"l":50,"sl":%q,"el":"%s\u001f%s","k":"html","v":%q}]`,
		replica.Actor(m.key.Key, payload.Nonce), slide, slide, element, text)
	message := wire.Message{ID: "1", Kind: wire.KindOps, Chain: m.chain.ID()}
	if err := message.Seal(m.collab.Trust.Name(), m.collab.Key.ContentKey(), m.key, payload.Encode()); err != nil {
		return 0, err
	}
	if err := m.conn.Write(ctx, message.Encode()); err != nil {
		return 0, err
	}
	ack, err := m.await(ctx, wire.CtlAck)
	if err != nil {
		return 0, err
	}
	return ack.Q, nil
}
