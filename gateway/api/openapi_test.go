package api

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

type description struct {
	Paths      map[string]map[string]yaml.Node
	Components struct {
		Schemas map[string]struct {
			Required   []string
			Properties map[string]yaml.Node
		}
	}
}

func readDescription(t *testing.T) (d description, text string) {
	data := testorg.Must(os.ReadFile("../../docs/openapi.yaml"))
	if err := yaml.Unmarshal(data, &d); err != nil {
		t.Fatal(err)
	}
	return d, string(data)
}

func TestOpenAPIListsEveryRoute(t *testing.T) {
	d, _ := readDescription(t)
	s := New(Config{})
	var served, described []string
	for _, route := range s.echo.Router().Routes() {
		if !strings.HasPrefix(route.Path, "/auth/") {
			served = append(served, route.Method+" "+route.Path)
		}
	}
	for path, operations := range d.Paths {
		delete(operations, "parameters")
		for method, node := range operations {
			method, path := strings.ToUpper(method), strings.NewReplacer("{", ":", "}", "").Replace(path)
			described = append(described, method+" "+path)
			var operation struct{ Security *[]any }
			if err := node.Decode(&operation); err != nil || operation.Security != nil {
				continue
			}
			answer := httptest.NewRecorder()
			if s.ServeHTTP(answer, httptest.NewRequest(method, path, nil)); answer.Code != http.StatusUnauthorized {
				t.Errorf("%s %s answers %d without a login", method, path, answer.Code)
			}
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served:    %q\ndescribed: %q", served, described)
	}
}

func TestOpenAPIMatchesTheTypes(t *testing.T) {
	d, text := readDescription(t)
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(text, -1) {
		if _, ok := d.Components.Schemas[ref[1]]; !ok {
			t.Errorf("there is no schema %s", ref[1])
		}
	}
	for _, value := range []any{
		wire.Error{}, wire.OAuthError{}, wire.Discovery{}, wire.Revocations{}, wire.Device{}, wire.TokenRequest{}, wire.WorkloadRequest{},
		wire.TokenResponse{}, wire.DeviceCode{}, wire.DeviceToken{}, wire.Me{}, wire.CreateRoom{}, certs.Anchor{}, wire.Spec{}, wire.Room{},
		wire.Subject{}, wire.Grant{}, wire.GrantResult{}, wire.CertificateRequest{}, wire.EpochStatus{}, wire.Certificate{}, wire.PersonRequest{}, wire.Person{}, wire.Offboarded{},
		wire.InviteTerms{}, wire.InviteRequest{}, wire.Invite{}, wire.IssuedInvite{}, wire.RotationRequest{}, wire.Rotation{},
	} {
		typ := reflect.TypeOf(value)
		var fields, required []string
		for field := range typ.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if fields = append(fields, name); options == "" {
				required = append(required, name)
			}
		}
		slices.Sort(fields)
		schema := d.Components.Schemas[typ.Name()]
		if !slices.Equal(slices.Sorted(maps.Keys(schema.Properties)), fields) || !slices.Equal(schema.Required, required) {
			t.Errorf("%s has the fields %q, of which %q are required", typ.Name(), fields, required)
		}
	}
}
