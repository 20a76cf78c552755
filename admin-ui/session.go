package adminui

import (
	"net/http"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/login"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

const forConsole login.Purpose = "console"

const (
	sessionCookie = "lanyard_session"
	// deviceCookie makes one browser one device, from login to login. It proves nothing.
	deviceCookie = "lanyard_device"
	flashCookie  = "lanyard_flash"
)

// cookieName has the prefix that keeps a sibling host from setting the cookie, where
// browsers allow that prefix.
func (con *Console) cookieName(name string) string {
	if con.secure && con.subPath == "" {
		return "__Host-" + name
	}
	return name
}

// setCookie keeps a cookie for maxAge seconds, until the browser closes if that is 0,
// or removes it if that is negative.
func (con *Console) setCookie(w http.ResponseWriter, name, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: con.cookieName(name), Value: value, Path: con.subPath + "/", MaxAge: maxAge,
		HttpOnly: true, Secure: con.secure, SameSite: http.SameSiteLaxMode,
	})
}

func (c *call) cookie(name string) string {
	if cookie, err := c.Cookie(c.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

// deviceID names the visitor's browser.
func (c *call) deviceID() string {
	id := c.cookie(deviceCookie)
	if b64.Fill(make([]byte, 12), id) != nil {
		id = b64.Random(12)
	}
	c.setCookie(c.Response(), deviceCookie, id, 365*24*60*60)
	return id
}

// browserName is as in "Firefox on Linux". The order matters: each browser also
// claims to be those after it.
func browserName(r *http.Request) string {
	pick := func(fallback string, marks ...string) string {
		for i := 0; i < len(marks); i += 2 {
			if strings.Contains(r.UserAgent(), marks[i]) {
				return marks[i+1]
			}
		}
		return fallback
	}
	return pick("Browser", "Edg", "Edge", "Firefox", "Firefox", "Chrome", "Chrome", "Safari", "Safari") +
		pick("", "Android", " on Android", "like Mac", " on iOS", "Mac", " on macOS", "Windows", " on Windows", "CrOS", " on ChromeOS", "Linux", " on Linux")
}

// beginSignIn sends the browser to its provider, and then back to the page it asked for.
func (c *call) beginSignIn() error {
	if enabled, err := c.g.Providers.Enabled(c.view()); err != nil {
		return err
	} else if len(enabled) == 0 {
		return render(c, http.StatusForbidden, "notice", "Lanyard is not set up yet", notice{
			Text:    "Nobody can log in until there is an identity provider. Open the link that the server printed when it started, or print a new one on its machine:",
			Command: "lanyard admin recover",
		})
	}
	back := *c.Request().URL
	query := back.Query()
	query.Del("provider")
	if back.RawQuery = query.Encode(); len(back.RequestURI()) > login.MaxData/2 {
		back.Path, back.RawPath, back.RawQuery = "/", "", ""
	}
	c.g.Login.Begin(c.Response(), c.Request(), login.Start{Purpose: forConsole, Provider: c.QueryParam("provider"), Data: c.deviceID() + " " + back.RequestURI()})
	return nil
}

func (con *Console) finishSignIn(w http.ResponseWriter, r *http.Request, result login.Result) {
	deviceID, back, _ := strings.Cut(result.Data, " ")
	token, err := "", result.Err
	result.Login = result.Login.EndingBy(con.g.Config.Now().Add(sessionLife))
	if result.Kind = store.LoginBrowser; err == nil {
		token, err = con.g.Directory.SignIn(r.Context(), result.SignIn, wire.Device{ID: deviceID, Name: browserName(r)})
	}
	switch {
	case err == nil:
		con.setCookie(w, sessionCookie, token, 0)
		http.Redirect(w, r, con.g.Config.URL+back, http.StatusSeeOther)
	case wire.CodeOf(err) != "":
		con.g.Login.ShowError(w, http.StatusBadRequest, err)
	default:
		con.g.Login.Fail(result.Provider, result.Address, err).Show(w)
	}
}

func goHome(c *call) error {
	if c.visitor.Auditor {
		return c.redirect(adminArea + "/")
	}
	return c.redirect(ownArea + "/")
}

func signOut(c *call) (err error) {
	if ctx := c.Request().Context(); c.visitor.Link != nil {
		err = c.g.Access.Leave(ctx, c.visitor.token)
	} else {
		err = c.g.Directory.Logout(ctx, c.visitor.token, c.visitor.actor.Address)
	}
	if err != nil {
		return err
	}
	c.setCookie(c.Response(), sessionCookie, "", -1)
	c.visitor = visitor{}
	return render(c, http.StatusOK, "notice", "You are logged out", notice{
		Text: "Your session at your identity provider is not affected.", Link: link{"Log in again", "/"},
	})
}

type linkView struct {
	Code  string
	Setup bool
}

// showLink leaves the link unused, since chat and mail programs fetch what they show.
func showLink(c *call) error {
	c.Response().Header().Set("Referrer-Policy", "strict-origin") // the page's URL holds the code
	found, err := c.g.Access.Peek(c.view(), c.QueryParam("code"))
	if err != nil {
		return err
	}
	title := "Recover admin access"
	if found.Setup {
		title = "Welcome to Lanyard"
	}
	return render(c, http.StatusOK, "enter", title, linkView{c.QueryParam("code"), found.Setup})
}

func openLink(c *call) error {
	token, err := c.g.Access.Open(c.Request().Context(), c.Request().PostFormValue("code"), page.ClientAddress(c.Request()))
	if err != nil {
		return err
	}
	c.setCookie(c.Response(), sessionCookie, token, 0)
	return c.redirect(adminArea + "/")
}
