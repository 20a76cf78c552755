package keys

import (
	"context"
	"crypto"
	"encoding/pem"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/textfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrRootOffline means that the work needs the root, and the database lacks it.
var ErrRootOffline = wire.Errorf(wire.CodeConflict, "the root key is offline: supply its exported file")

const pemType = "PRIVATE KEY"

// ExportRoot returns the root's private key as PKCS #8 PEM, not encrypted.
func (s *Service) ExportRoot(ctx context.Context, actor events.Actor) ([]byte, error) {
	var der []byte
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		root, err := s.heldRoot(tx)
		if err != nil {
			return err
		}
		if der, err = root.PKCS8(); err != nil {
			return err
		}
		return s.events.Record(tx, actor, events.Entry{Kind: events.RootExported})
	})
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: der}), nil
}

// ParseRoot reads a file that ExportRoot wrote, however an editor has saved it since.
func ParseRoot(file []byte) (*certs.PrivateKey, error) {
	block, _ := pem.Decode([]byte(textfile.Decode(file)))
	if block == nil || block.Type != pemType {
		return nil, wire.Errorf(wire.CodeBadRequest, "this is not an exported root key: expected a PEM block of type %s", pemType)
	}
	key, err := certs.ParsePrivateKey(block.Bytes)
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadRequest, "this is not an exported root key: %v", err)
	}
	return key, nil
}

// TakeRootOffline erases the root's private key from the database. It wants the
// exported copy, as proof that the key is not about to be lost.
func (s *Service) TakeRootOffline(ctx context.Context, actor events.Actor, exported *certs.PrivateKey) error {
	return s.putRoot(ctx, actor, exported, nil, events.RootOffline)
}

// ImportRoot undoes TakeRootOffline.
func (s *Service) ImportRoot(ctx context.Context, actor events.Actor, exported *certs.PrivateKey) error {
	sealed, err := s.seal(exported)
	if err != nil {
		return err
	}
	return s.putRoot(ctx, actor, exported, sealed, events.RootOnline)
}

func (s *Service) putRoot(ctx context.Context, actor events.Actor, exported crypto.Signer, sealed []byte, kind events.Kind) error {
	if err := s.checkRoot(exported); err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.DB.Model(&store.SigningKey{}).Where("root").Update("sealed", sealed).Error; err != nil {
			return err
		}
		return s.events.Record(tx, actor, events.Entry{Kind: kind})
	})
}

func (s *Service) heldRoot(tx *store.Tx) (*certs.PrivateKey, error) {
	var row store.SigningKey
	if err := tx.DB.Where("root").Take(&row).Error; err != nil {
		return nil, err
	}
	if len(row.Sealed) == 0 {
		return nil, ErrRootOffline
	}
	return s.unseal(row)
}

func (s *Service) checkRoot(signer crypto.Signer) error {
	if key, err := certs.PublicKeyOf(signer); err != nil || key != s.root {
		return wire.Errorf(wire.CodeBadRequest, "this is not the organisation's root key, whose fingerprint is %s", s.root.Fingerprint())
	}
	return nil
}
