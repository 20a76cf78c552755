package adminui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

var (
	//go:embed templates
	templates embed.FS
	//go:embed static
	assets embed.FS
)

// parseViews gives each view its own copy of the layout and the shared parts.
func (con *Console) parseViews() (map[string]*template.Template, error) {
	shared, err := template.New("layout.html").Funcs(con.functions()).ParseFS(templates, "templates/*.html")
	if err != nil {
		return nil, err
	}
	files, err := fs.Glob(templates, "templates/views/*.html")
	views := map[string]*template.Template{}
	for i := 0; i < len(files) && err == nil; i++ {
		views[strings.TrimSuffix(path.Base(files[i]), ".html")], err = template.Must(shared.Clone()).ParseFS(templates, files[i])
	}
	return views, err
}

// assetVersions changes an asset's URL with its content, so browsers can keep it for good.
var assetVersions = func() map[string]string {
	versions := map[string]string{}
	files, _ := assets.ReadDir("static") // it is embedded
	for _, file := range files {
		content, _ := assets.ReadFile("static/" + file.Name())
		sum := sha256.Sum256(content)
		versions[file.Name()] = b64.Encode(sum[:6])
	}
	return versions
}()

func serveAsset(c *call) error {
	version, ok := assetVersions[c.Param("file")]
	if !ok {
		return echo.ErrNotFound
	}
	if c.QueryParam("v") == version {
		c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(c.Response(), c.Request(), assets, "static/"+c.Param("file"))
	return nil
}

// frame is what every template gets. V is the view's own data.
type frame[View any] struct {
	V     View
	Title string
	visitor
	// Area starts the links that stay in this area, and Here is the page's own URL.
	Area, Here string
	Menu       []menuGroup
	FormToken  string
	Flash      string
}

func render[View any](c *call, status int, name, title string, view View) error {
	f := frame[View]{V: view, Title: title, visitor: c.visitor, Area: c.subPath + c.area, Here: c.subPath + c.Request().URL.RequestURI()}
	if c.visitor.token != "" {
		f.Menu, f.FormToken, f.Flash = c.menu(), c.visitor.formToken(), c.takeFlash()
	}
	var text bytes.Buffer
	if err := c.views[name].Execute(&text, f); err != nil {
		return err
	}
	return c.HTMLBlob(status, text.Bytes())
}

func (c *call) redirect(path string) error { return c.Redirect(http.StatusSeeOther, c.subPath+path) }

// done redirects to a page that shows the message once. The cookie is sealed, so that
// nobody else can put words on a page.
func (c *call) done(path, message string) error {
	if len(message) > maxFlash {
		message = strings.ToValidUTF8(message[:maxFlash], "") + "…"
	}
	c.setCookie(c.Response(), flashCookie, b64.Encode(c.g.Store.Vault.Seal(flashCookie, c.visitor.formToken(), []byte(message))), 60)
	return c.redirect(path)
}

func (c *call) takeFlash() string {
	sealed, _ := b64.Decode(c.cookie(flashCookie))
	if len(sealed) == 0 {
		return ""
	}
	c.setCookie(c.Response(), flashCookie, "", -1)
	message, _ := c.g.Store.Vault.Open(flashCookie, c.visitor.formToken(), sealed) // another session's is dropped
	return string(message)
}

// link's Path is below the gateway's URL.
type link struct{ Label, Path string }

// notice is a page with one thing to say.
type notice struct {
	Text, Command string
	Link          link
}

// problemOf splits an error into what a form shows beside its input, and any fault.
func problemOf(err error) (problem string, status int, fault error) {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return sentence(refusal.Message), api.StatusOf(refusal.Code), nil
	}
	return "", http.StatusOK, err
}

func (c *call) showError(err error) {
	if c.answered() {
		return
	}
	text, status, fault := problemOf(err)
	if routing := echo.StatusCode(err); routing != 0 {
		text, status = "There is no such page.", routing
	} else if fault != nil {
		if c.Request().Context().Err() == nil {
			c.g.Config.Logger.Error("a console page failed", "route", c.Path(), "error", fault)
		}
		text, status = "The gateway has a fault, and its log has the cause. Try again in a moment.", http.StatusServiceUnavailable
	}
	title, next := "That did not work", link{"Back to the start", "/"}
	switch status {
	case http.StatusUnauthorized:
		title, next.Label = "You are logged out", "Log in again"
	case http.StatusForbidden:
		title = "Not allowed"
	case http.StatusNotFound:
		title = "Not found"
	}
	if c.visitor.Session != nil && !c.visitor.Auditor {
		next = link{"Your devices and rooms", ownArea + "/"}
	}
	if err := render(c, status, "notice", title, notice{Text: text, Link: next}); err != nil {
		c.g.Config.Logger.Debug("an error page was not sent", "error", err)
	}
}

// pager is a list's place among its pages.
type pager struct {
	First, Last, Total int
	// Previous and Next are queries, or empty.
	Previous, Next string
}

func (c *call) page() store.Page {
	number, _ := strconv.ParseUint(c.QueryParam("page"), 10, 24)
	return store.Page{Offset: max(int(number)-1, 0) * pageSize, Limit: pageSize}
}

func (c *call) pager(total int) pager {
	offset := c.page().Offset
	p := pager{First: min(offset+1, total), Last: min(offset+pageSize, total), Total: total}
	if offset > 0 {
		p.Previous = c.queryWith("page", strconv.Itoa(offset/pageSize))
	}
	if p.Last < total {
		p.Next = c.queryWith("page", strconv.Itoa(offset/pageSize+2))
	}
	return p
}

// queryWith returns the call's query with one parameter changed, or removed if empty.
func (c *call) queryWith(name, value string) string {
	query := url.Values{}
	for key := range c.QueryParams() {
		if kept := c.QueryParam(key); kept != "" && key != name {
			query.Set(key, kept)
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

// confirmation is a change that is described on a page of its own before it is made.
type confirmation struct {
	Title  string
	Text   []string
	Button string
	// Harmless is set if nobody loses anything by it.
	Harmless bool
	Shifts   []shift
	// Back is the path to return to.
	Back string
	// do makes the change, and answers the call.
	do func() error
}

// confirm serves a confirmation's page for GET, and makes its change for POST.
func (g group) confirm(path string, describe func(*call) (confirmation, error)) {
	serve := func(c *call) error {
		question, err := describe(c)
		if err != nil {
			return err
		}
		if c.Request().Method == http.MethodPost {
			err = question.do()
		}
		problem, status, fault := problemOf(err)
		if fault != nil || c.answered() {
			return fault
		}
		return render(c, status, "confirm", question.Title, struct {
			confirmation
			Problem string
		}{question, problem})
	}
	g.get(path, serve)
	g.post(path, serve)
}

// finish is done for a change that has returned err.
func (c *call) finish(err error, path, message string) error {
	if err != nil {
		return err
	}
	return c.done(path, message)
}
