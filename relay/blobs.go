package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// blobRequest is a request that has been let into a room.
type blobRequest struct {
	w http.ResponseWriter
	*http.Request
	room *room
	name string
	// access is asked again when an upload has arrived, since that can take minutes.
	access func() (access, error)
}

var (
	errTicket = wire.Errorf(wire.CodeForbidden, "blobs need the ticket of an open socket in this room")
	errUpload = wire.Errorf(wire.CodeForbidden, "only a writer with an open socket may upload")
)

func (r *Relay) serveBlob(w http.ResponseWriter, request *http.Request, roomName, name string) error {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	switch request.Method {
	case http.MethodGet, http.MethodHead, http.MethodPut:
	case http.MethodOptions:
		header.Set("Access-Control-Allow-Methods", "GET, HEAD, PUT, OPTIONS")
		header.Set("Access-Control-Allow-Headers", "content-type, authorization")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
		return nil
	default:
		header.Set("Allow", "GET, HEAD, PUT, OPTIONS")
		w.WriteHeader(http.StatusMethodNotAllowed)
		return nil
	}
	if !wire.IsBentoBlobName(name) { // which every certified blob's name is too
		return wire.Errorf(wire.CodeBadRequest, "a blob's name is 16 to 64 characters of base64url")
	}
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	interrupted := make(chan struct{})
	stop := context.AfterFunc(r.ctx, func() {
		defer close(interrupted)
		cancel()
		setDeadline(w, time.Now())
	})
	defer func() {
		if !stop() {
			<-interrupted // w must not be used once this returns
		}
	}()
	b := &blobRequest{w: w, Request: request.WithContext(ctx), name: name}
	if wire.IsCertifiedRoom(roomName) {
		return r.certifiedBlob(b, roomName)
	}
	return r.bentoBlob(b, roomName)
}

func (r *Relay) certifiedBlob(b *blobRequest, roomName string) error {
	scheme, ticket, _ := strings.Cut(b.Header.Get("Authorization"), " ")
	b.access = func() (access, error) { return r.accessOf(b.Context(), roomName, ticket) }
	allowed, err := b.access()
	if allowed == noAccess || !strings.EqualFold(scheme, "Bearer") {
		return cmp.Or[error](err, errTicket)
	}
	if b.room, err = r.acquire(b.Context(), roomName, store.Room{}); err != nil {
		return err
	}
	defer r.release(b.room)
	return r.transfer(b, allowed)
}

func (r *Relay) bentoBlob(b *blobRequest, roomName string) (err error) {
	if err := r.servesBento(roomName); err != nil {
		return err
	}
	if b.room, err = r.acquire(b.Context(), roomName, store.Room{}); errors.Is(err, store.ErrNotFound) {
		return errToken
	} else if err != nil {
		return err
	}
	defer r.release(b.room)
	token := b.URL.Query().Get("tok")
	b.access = func() (access, error) {
		if !b.room.hasToken(token) {
			return r.accessOf(b.Context(), roomName, token)
		}
		if b.Method == http.MethodPut {
			// Any node may have begun to require tickets.
			if row, err := r.store.Room(b.Context(), roomName); err != nil {
				return noAccess, err
			} else if !row.Tickets {
				return mayFill, nil
			}
		}
		return mayDownload, nil
	}
	allowed, err := b.access()
	if allowed == noAccess || err != nil {
		return cmp.Or[error](err, errToken)
	}
	if b.Method == http.MethodPut && allowed >= mayUpload {
		if err := r.visit(b.Context(), b.room); err != nil {
			return err
		}
	}
	return r.transfer(b, allowed)
}

func (r *Relay) transfer(b *blobRequest, allowed access) error {
	if b.Method == http.MethodPut && allowed < mayUpload {
		return errUpload
	}
	size, err := r.store.BlobSize(b.Context(), b.room.id, b.name)
	switch missing := errors.Is(err, store.ErrNotFound); {
	case missing && b.Method == http.MethodPut:
		return r.upload(b)
	case missing:
		return wire.Errorf(wire.CodeNotFound, "the room has no such blob")
	case err != nil:
		return err
	case b.Method == http.MethodPut:
		// A client that is still sending would take an early answer for a failure.
		setDeadline(b.w, time.Now().Add(link.TransferTime(size)))
		_, _ = io.CopyN(io.Discard, b.Body, size)
		b.answer(`{"deduped":true,"size":%d}`, size)
		return nil
	}
	var body []byte
	if b.Method == http.MethodGet {
		lease, err := b.room.downloads.Take(b.Context(), size)
		if err != nil {
			return err
		}
		defer lease.Release()
		if body, err = r.store.Blob(b.Context(), b.room.id, b.name); err != nil {
			return err
		}
	}
	setDeadline(b.w, time.Now().Add(link.TransferTime(size)))
	b.w.Header().Set("Content-Type", "application/octet-stream")
	b.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, _ = b.w.Write(body)
	return nil
}

func (r *Relay) upload(b *blobRequest) error {
	size, limit, isCertified := b.ContentLength, int64(wire.MaxBentoBlobBytes), b.room.token == nil
	if isCertified {
		limit = wire.MaxBlobBytes
	}
	if size <= 0 || size > limit {
		return wire.Errorf(wire.CodeTooLarge, "a blob needs a Content-Length of 1 to %d bytes", limit)
	}
	lease, err := b.room.uploads.Take(b.Context(), size)
	if err != nil {
		return err
	}
	defer lease.Release()
	setDeadline(b.w, time.Now().Add(link.TransferTime(size)))
	body := make([]byte, size)
	if _, err := io.ReadFull(b.Body, body); err != nil {
		return wire.Errorf(wire.CodeBadRequest, "the blob did not arrive whole")
	}
	if isCertified && wire.BlobName(body) != b.name {
		return wire.Errorf(wire.CodeBadRequest, "a blob's name must be the SHA-256 of its bytes")
	}
	allowed, err := b.access()
	if allowed < mayUpload || err != nil {
		return cmp.Or[error](err, errUpload)
	}
	quota, count := b.room.class.blobBytes, int64(maxBlobs)
	if allowed < mayFill {
		quota, count = sharedPart(quota), sharedPart(count)
	}
	switch err := r.store.PutBlob(b.Context(), b.room.id, b.name, body, quota, count); {
	case errors.Is(err, store.ErrFull):
		return wire.Errorf(wire.CodeRoomFull, "this member may fill the room to at most %d blobs, of %d bytes in all", count, quota)
	case err != nil:
		return err
	}
	b.answer(`{"stored":%d}`, size)
	return nil
}

func (b *blobRequest) answer(format string, size int64) {
	b.w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(b.w, format, size)
}

// setDeadline replaces the server's timeouts, which are not made for large bodies.
func setDeadline(w http.ResponseWriter, deadline time.Time) {
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(deadline)
	_ = controller.SetWriteDeadline(deadline)
}
