package account

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/wire"
)

// httpClient follows no redirect, so a token reaches its issuer alone.
var httpClient = sync.OnceValues(func() (*http.Client, error) {
	client, err := outbound.New(outbound.Options{Timeout: requestTimeout, MaxBody: maxAnswerBytes})
	if err != nil {
		return nil, err
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client, nil
})

// none is the body of a request or an answer that has none.
type none struct{}

// endpoint is a gateway, with a login token if there is one.
type endpoint struct{ url, token string }

// exchange makes one API call. A nil body sends none.
func exchange[Answer, Body any](ctx context.Context, to endpoint, method, path string, body *Body) (answer Answer, err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	data, err := to.send(ctx, method, path, "application/json", payload)
	if _, unwanted := any(answer).(none); err != nil || unwanted {
		return answer, err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("%s did not answer as a Lanyard gateway does (%w): check the URL", to.url, err)
	}
	return answer, nil
}

func (e endpoint) send(ctx context.Context, method, path, contentType string, payload []byte) ([]byte, error) {
	client, err := httpClient()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, e.url+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	if payload != nil {
		req.Header.Set("Content-Type", contentType)
	}
	if e.token != "" {
		req.Header.Set("Authorization", "Bearer "+e.token)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, e.unreachable(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		return nil, e.refusal(resp, data)
	}
	return data, nil
}

func (e endpoint) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return wire.Errorf(wire.CodeUnavailable, "cannot reach %s (%v): check the URL and your network, then try again", e.url, err)
}

func (e endpoint) refusal(resp *http.Response, body []byte) error {
	var refusal wire.Error
	if json.Unmarshal(body, &refusal) == nil && refusal.Code != "" {
		if refusal.Code == wire.CodeLoginRequired && e.token != "" {
			refusal.Message = withHint(refusal.Message, e.url)
		}
		return &refusal
	}
	var oauth wire.OAuthError
	if e.token == "" && json.Unmarshal(body, &oauth) == nil && oauth.Code != "" && oauth.Description != "" {
		return &oauth
	}
	// Anything else comes from a proxy or from some other server, so it says
	// nothing about the login or the grant.
	switch status := resp.StatusCode; {
	case status/100 == 3:
		return wire.Errorf(wire.CodeUnavailable, "%s redirects to %.200q, and Lanyard follows no redirect: use the gateway's own URL", e.url, resp.Header.Get("Location"))
	case status == http.StatusNotFound:
		return wire.Errorf(wire.CodeUnavailable, "there is no Lanyard gateway at %s (HTTP 404): check the URL", e.url)
	default:
		return wire.Errorf(wire.CodeUnavailable, "%s answered HTTP %d: try again, or ask its admin", e.url, status)
	}
}
