package scim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// call is a request that came with a provider's token.
type call struct {
	Config
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	record *Request

	bookmarks *bookmarks

	// provider bounds every query and change, and base is its SCIM URL.
	provider, base string
	actor          events.Actor
	shown          projection
}

// collection is a provider's users or groups.
type collection interface {
	get(id string) (object, error)
	search(query) (resources []object, total int, err error)
	create(*changes) (object, error)
	replace(id string, cs *changes) (object, error)
	// patch may return no resource.
	patch(id string, cs *changes) (object, error)
	remove(id string) error
}

func (c *call) view() store.View { return c.Store.Read(c.ctx) }

func (c *call) route(segments []string) (status int, body object, err error) {
	var endpoint, id string
	switch len(segments) {
	case 2:
		id = segments[1]
		fallthrough
	case 1:
		endpoint = strings.ToLower(segments[0])
	}
	switch endpoint {
	case "users":
		return c.serve(users{c}, userRoot, maxBody, id)
	case "groups":
		return c.serve(groups{c}, groupRoot, maxGroupBody, id)
	case "serviceproviderconfig", "serviceproviderconfigs":
		body = c.serviceProviderConfig()
	case "resourcetypes":
		body, err = discover(c.resourceTypes(), id)
	case "schemas":
		body, err = discover(c.schemas(), id)
	case "bulk", "me", ".search":
		return 0, nil, refuse(http.StatusNotImplemented, "this server lacks that endpoint: use /Users and /Groups")
	default:
		return 0, nil, refuse(http.StatusNotFound, "this server has /Users, /Groups, /Schemas, /ResourceTypes and /ServiceProviderConfig")
	}
	if c.r.Method != http.MethodGet {
		err = c.allow("GET")
	} else if params, _ := queryParameters(c.r); params["filter"] != "" {
		// RFC 7644, section 4: a client must not take the whole list for a match.
		err = refuse(http.StatusForbidden, "this endpoint takes no filter")
	}
	return http.StatusOK, body, err
}

func (c *call) allow(methods string) error {
	c.w.Header().Set("Allow", methods)
	return refuse(http.StatusMethodNotAllowed, "this path takes %s", methods)
}

func (c *call) serve(all collection, root *attribute, bodyLimit int64, id string) (status int, resource object, err error) {
	method := c.r.Method
	params, err := queryParameters(c.r)
	if id == ".search" && method == http.MethodPost {
		method, id = http.MethodGet, ""
		params, err = c.bodyParameters()
	}
	if err == nil {
		c.shown, err = readProjection(root, params)
	}
	if err != nil {
		return 0, nil, err
	}
	write := func(read func(*attribute, object) (*changes, error), do func(string, *changes) (object, error)) (object, error) {
		body, err := c.readBody(bodyLimit)
		if err != nil {
			return nil, err
		}
		cs, err := read(root, body)
		if c.record.Summary = cs.summary(); err != nil {
			return nil, err
		}
		return do(id, cs)
	}
	status = http.StatusOK
	switch {
	case id == "" && method == http.MethodGet:
		resource, err = c.list(all, root, params)
		return status, resource, err
	case id == "" && method == http.MethodPost:
		status = http.StatusCreated
		resource, err = write(readResource, func(_ string, cs *changes) (object, error) { return all.create(cs) })
	case id == "":
		err = c.allow("GET, POST")
	case method == http.MethodGet:
		resource, err = all.get(id)
	case method == http.MethodPut:
		resource, err = write(readResource, all.replace)
	case method == http.MethodPatch:
		resource, err = write(readPatch, all.patch)
	case method == http.MethodDelete:
		err = all.remove(id)
	default:
		err = c.allow("GET, PUT, PATCH, DELETE")
	}
	if resource == nil {
		return http.StatusNoContent, nil, err
	}
	meta, _ := resource["meta"].(object)
	c.w.Header().Set("Location", text(meta, "location"))
	c.shown.trim(resource)
	return status, resource, nil
}

func (c *call) list(all collection, root *attribute, params parameters) (object, error) {
	start, err := params.number("startIndex", 1)
	if err != nil {
		return nil, err
	}
	count, err := params.number("count", defaultPage)
	if err != nil {
		return nil, err
	}
	var where *condition
	if source := params["filter"]; source != "" {
		parsed, err := parseFilter(root, source)
		if err != nil {
			return nil, err
		}
		where, c.record.Summary = &parsed, stringLiteral.ReplaceAllString(source, `"…"`)+": "
	}
	start = max(start, 1)
	resources, total, err := all.search(query{where, params["filter"], store.Page{Offset: start - 1, Limit: count}})
	if err != nil {
		return nil, err
	}
	c.record.Summary += fmt.Sprintf("%d found", total)
	for _, resource := range resources {
		c.shown.trim(resource)
	}
	return listResponse(resources, total, start), nil
}

func listResponse(resources []object, total, start int) object {
	return object{"schemas": []string{urnList}, "totalResults": total, "startIndex": start, "itemsPerPage": len(resources), "Resources": resources}
}

func (c *call) meta(resourceType, id string, created, updated store.Time) object {
	const layout = "2006-01-02T15:04:05.000Z"
	return object{
		"resourceType": resourceType, "location": c.base + "/" + resourceType + "s/" + id,
		"created": created.Time().Format(layout), "lastModified": updated.Time().Format(layout),
	}
}

func only(resources []object, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return resources[0], nil
}

// readBody reads one JSON object, whatever the Content-Type says.
func (c *call) readBody(limit int64) (body object, err error) {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge("this request has at most %d MiB", limit>>20)
	}
	if err != nil || !utf8.Valid(data) {
		return nil, badRequest(invalidSyntax, "the body was cut short, or is not UTF-8")
	}
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	if count("{")+count("[") > maxContainers || count(",") > maxCommas {
		return nil, tooLarge("a request names at most %d members", maxMembers)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.UseNumber()
	// The decoder's messages quote the body.
	if err = decoder.Decode(&body); err == nil && body != nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return body, nil
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, badRequest(invalidSyntax, "the body is not valid JSON, at byte %d", syntax.Offset)
	}
	return nil, badRequest(invalidSyntax, "the body must be one whole JSON object")
}

// parameters are those of a query or a search, by their names in lower case.
type parameters map[string]string

// queryParameters refuses a malformed query. To skip a filter that cannot be read
// would answer a lookup with somebody else.
func queryParameters(r *http.Request) (parameters, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, badRequest(invalidSyntax, "the URL's query is not encoded properly")
	}
	p := parameters{}
	for name, values := range query {
		p[strings.ToLower(name)] = strings.Join(values, ",")
	}
	return p, nil
}

func (c *call) bodyParameters() (parameters, error) {
	body, err := c.readBody(maxBody)
	p := parameters{}
	for name, value := range body {
		list, isList := value.([]any)
		if !isList && value != nil {
			list = []any{value}
		}
		values := make([]string, len(list))
		for i, item := range list {
			values[i] = fmt.Sprint(item)
		}
		p[strings.ToLower(name)] = strings.Join(values, ",")
	}
	return p, err
}

func (p parameters) number(name string, fallback int) (int, error) {
	given := strings.TrimSpace(p[strings.ToLower(name)])
	if given == "" {
		return fallback, nil
	}
	// Past its range, ParseInt returns the nearest value.
	n, err := strconv.ParseInt(given, 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, badRequest(invalidValue, "%s must be a whole number", name)
	}
	return int(n), nil
}
