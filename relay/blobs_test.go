package relay_test

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

func (w *world) blob(size int) (url string, sealed []byte) {
	name, sealed, err := w.room.Secret.ContentKey().SealBlob(w.room.Name, make([]byte, size))
	return must(wire.BlobURL(w.url(w.room.Name), must(name, err))), sealed
}

func TestBlobs(t *testing.T) {
	onBoth(t, func(w *world) {
		url, sealed := w.blob(60_000)
		ticket := w.join(w.member(testorg.Access(certs.Writer, "s1"))).ready.Ticket
		comments := w.join(w.member(commenter)).ready.Ticket
		elsewhere := w.join(w.org.NewRoom(wire.Deck).Member("bo", writer, w.now(), life)).ready.Ticket

		w.request("GET", url, ticket, nil, http.StatusNotFound)
		for _, refused := range []string{"", comments, elsewhere} {
			w.request("PUT", url, refused, sealed, http.StatusForbidden)
		}
		w.request("PUT", url, ticket, sealed[1:], http.StatusBadRequest)
		w.request("PUT", url, ticket, nil, http.StatusRequestEntityTooLarge)
		w.equal("answer", string(w.request("PUT", url, ticket, sealed, http.StatusOK)), `{"stored":60028}`)
		w.equal("answer", string(w.request("PUT", url, ticket, sealed, http.StatusOK)), `{"deduped":true,"size":60028}`)
		w.equal("same bytes", bytes.Equal(w.request("GET", url, comments, nil, http.StatusOK), sealed), true)
		w.request("GET", url, elsewhere, nil, http.StatusForbidden)
		w.request("GET", url+"?tok="+ticket, "", nil, http.StatusForbidden)
		w.request("OPTIONS", url, "", nil, http.StatusNoContent)

		url, sealed = w.blob(60_000)
		w.request("PUT", url, ticket, sealed, http.StatusInsufficientStorage)
		url, sealed = w.blob(30_000)
		w.request("PUT", url, ticket, sealed, http.StatusInsufficientStorage)
		whole := w.join(w.member(writer)).ready.Ticket
		w.request("PUT", url, whole, sealed, http.StatusOK)
		url, sealed = w.blob(10_000)
		w.request("PUT", url, whole, sealed, http.StatusInsufficientStorage)
	}, limits(relay.Limits{RoomBytes: 100_000}))
}

func TestTicketsEndWithTheirGrant(t *testing.T) {
	w := newWorld(t)
	url, sealed := w.blob(10)
	narrowed, revoked, gone := w.join(w.member(writer)), w.join(w.member(writer)), w.join(w.member(writer))
	w.request("PUT", url, gone.ready.Ticket, sealed, http.StatusOK)

	w.revoke(revoked.Link.ID)
	w.request("GET", url, revoked.ready.Ticket, nil, http.StatusForbidden)
	gone.hangUp()
	w.eventually("one socket is left", func() bool { return w.relay.Stats().Sockets == 1 })
	w.request("GET", url, gone.ready.Ticket, nil, http.StatusForbidden)

	first := narrowed.ready.Ticket
	w.advance(life / 2)
	second := narrowed.renew(narrowed.Renew(reader, w.now(), life))
	w.request("GET", url, first, nil, http.StatusOK)
	w.request("PUT", url, first, sealed, http.StatusForbidden)
	w.advance(life / 2)
	w.request("GET", url, first, nil, http.StatusForbidden)
	w.request("GET", url, second, nil, http.StatusOK)
}
