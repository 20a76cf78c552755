// Package adminui is the web console: /admin/ for admins and auditors, and /me/ for
// everyone's own devices and rooms. Pages are rendered on the server and work without
// scripts. Handlers only translate: each decision is a gateway service's.
package adminui

import (
	"context"
	"html/template"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// The console's two areas, below the gateway's URL.
const (
	adminArea = "/admin"
	ownArea   = "/me"
)

// Options are what the gateway cannot tell the console.
type Options struct {
	// Sockets counts the open sockets. It is nil if the relay runs elsewhere.
	Sockets func() int
	// RoomPage is the path of the room page, if this build has it.
	RoomPage string
}

// Console serves the pages.
type Console struct {
	g       *gateway.Gateway
	options Options
	// subPath is the public URL's path, which starts every link.
	subPath string
	secure  bool

	echo    *echo.Echo
	views   map[string]*template.Template
	origins *http.CrossOriginProtection
	changes *ratelimit.Limiter
}

// Mount adds the console to a gateway that is not yet serving.
func Mount(g *gateway.Gateway, options Options) (*Console, error) {
	public, err := url.Parse(g.Config.URL)
	if err != nil {
		return nil, err
	}
	con := &Console{
		g: g, options: options, subPath: public.Path, secure: public.Scheme == "https",
		echo: echo.NewWithConfig(echo.Config{Logger: g.Config.Logger}), origins: http.NewCrossOriginProtection(), changes: ratelimit.New(changes),
	}
	// A proxy may pass on another Host than the browser's.
	if err := con.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, err
	}
	if con.views, err = con.parseViews(); err != nil {
		return nil, err
	}
	con.echo.HTTPErrorHandler = func(e *echo.Context, err error) { con.callOf(e).showError(err) }
	con.echo.Use(api.LimitLargeBodies())
	con.route()
	g.Login.Handle(forConsole, con.finishSignIn)
	g.Login.Handle(forTrial, con.finishTrial)
	g.Login.SetHome(g.Config.URL + "/")
	for _, path := range []string{"/", adminArea + "/", ownArea + "/"} {
		g.Mount(path, con)
	}
	return con, nil
}

func (con *Console) route() {
	open := con.group("")
	open.get(adminArea+"/static/:file", serveAsset)
	open.get(access.PathEnter, showLink)
	open.post(access.PathEnter, openLink)

	anyone := con.group("", requireSession)
	anyone.get("/", goHome)
	anyone.post(ownArea+"/sign-out", signOut)

	own := con.group(ownArea, requireSession, requirePerson)
	own.get("/", showPerson)
	own.confirm("/devices/:device/revoke", revokeDevice)
	own.confirm("/logins/:login/end", endLogin)
	member := own.with(requireMember)
	member.get("/rooms/:room", showRoom)
	member.confirm("/rooms/:room/copies/:copy/revoke", revokeCopy)
	owner := member.with(requireOwner)
	owner.get("/rooms/:room/grant", previewGrant)
	owner.post("/rooms/:room/grant", saveGrant)

	read := con.group(adminArea, requireSession, requireAuditor)
	read.get("/", showOverview)
	read.get("/people", listPeople)
	read.get("/people/:person", showPerson)
	read.get("/groups", listGroups)
	read.get("/rooms", listRooms)
	read.get("/rooms/:room", showRoom)
	read.get("/rooms/:room/explain", explainAccess)
	read.get("/rooms/:room/history", showHistory)
	read.get("/policy", showPolicy)
	read.get("/providers", listProviders)
	read.get("/providers/:name", showProvider)
	read.get("/failures", listFailures)
	read.get("/keys", listKeys)
	read.get("/admins", listAdmins)
	read.get("/tokens", listTokens)
	read.get("/events", listEvents)
	read.get("/events/export", exportEvents)
	read.get("/inspector", showInspector)
	// These two change nothing. They are posts because one is long and the other slow.
	read.post("/inspector", inspectChain)
	read.post("/events/verify", verifyEvents)

	change := read.with(requireAdmin)
	change.confirm("/people/:person/offboard", offboard)
	change.confirm("/people/:person/devices/:device/restore", restoreDevice)
	change.confirm("/people/:person/reinstate", reinstate)
	change.confirm("/people/:person/devices/:device/revoke", revokeDevice)
	change.confirm("/people/:person/logins/:login/end", endLogin)
	change.get("/rooms/:room/grant", previewGrant)
	change.post("/rooms/:room/grant", saveGrant)
	change.confirm("/rooms/:room/copies/:copy/revoke", revokeCopy)
	change.post("/policy", savePolicy)
	change.confirm("/policy/sharing", changeSharing)
	change.confirm("/lists/:list/:change", changeList)
	change.get("/add-provider", chooseProvider)
	change.get("/add-provider/settings", showProviderForm)
	change.post("/add-provider/settings", saveProvider)
	change.get("/providers/:name/edit", showProviderForm)
	change.post("/providers/:name/edit", saveProvider)
	change.post("/providers/:name/test", beginTrial)
	change.get("/providers/:name/test", showTrial)
	change.post("/providers/:name/hand-over", handOver)
	change.confirm("/providers/:name/enable", enableProvider)
	change.confirm("/providers/:name/disable", disableProvider)
	change.confirm("/providers/:name/delete", deleteProvider)
	change.confirm("/providers/:name/scim-token", newSCIMToken)
	change.confirm("/providers/:name/retire-scim-token", retireSCIMToken)
	change.confirm("/keys/rotate", rotateKey)
	change.confirm("/keys/:key/revoke", revokeKey)
	change.post("/tokens", createToken)
	change.confirm("/tokens/:token/revoke", revokeToken)
	change.confirm("/events/retention", changeRetention)
}

// Routes lists the routes, as "GET /admin/people/:person".
func (con *Console) Routes() (routes []string) {
	for _, r := range con.echo.Router().Routes() {
		routes = append(routes, r.Method+" "+r.Path)
	}
	return routes
}

// There is no form-action: browsers apply it to the redirects of a login, which a
// form can start.
const securityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

func (con *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", securityPolicy)
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	con.echo.ServeHTTP(w, r)
}

// call is one request, with what the guards have learnt about it.
type call struct {
	*echo.Context
	*Console
	// area is adminArea or ownArea.
	area    string
	visitor visitor
}

const callKey = "call"

func (con *Console) callOf(e *echo.Context) *call {
	c, ok := e.Get(callKey).(*call)
	if !ok {
		c = &call{Context: e, Console: con}
		e.Set(callKey, c)
	}
	return c
}

func (c *call) view() store.View { return c.g.Store.Read(c.Request().Context()) }

func (c *call) answered() bool {
	response, _ := echo.UnwrapResponse(c.Response()) // Nothing replaces Echo's own.
	return response.Committed
}

// handler answers a call. As a guard, it refuses the call or lets it pass.
type handler func(*call) error

// group is routes that stand behind the same guards.
type group struct {
	con    *Console
	area   string
	guards []handler
}

func (con *Console) group(area string, guards ...handler) group {
	return group{con, area, append([]handler{requireSameOrigin}, guards...)}
}

func (g group) with(guard handler) group {
	g.guards = append(g.guards[:len(g.guards):len(g.guards)], guard)
	return g
}

func (g group) get(path string, serve handler)  { g.add(http.MethodGet, path, serve) }
func (g group) post(path string, serve handler) { g.add(http.MethodPost, path, serve) }

func (g group) add(method, path string, serve handler) {
	g.con.echo.Add(method, g.area+path, func(e *echo.Context) error {
		c := g.con.callOf(e)
		c.area = g.area
		for _, guard := range g.guards {
			if err := guard(c); err != nil || c.answered() {
				return err
			}
		}
		if err := serve(c); err != nil || c.visitor.Link == nil || method == http.MethodGet {
			return err
		}
		return c.g.Access.EndSetupIfDone(context.WithoutCancel(c.Request().Context()))
	})
}
