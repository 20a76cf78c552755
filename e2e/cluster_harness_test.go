package e2e

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/internal/testdb"
)

const clusterKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

// backends is a load balancer's pool. It takes them in turn for each request, and
// skips those that refuse the connection.
type backends struct {
	mu        sync.Mutex
	addresses []string
	next      int
	served    map[string]int
}

func (b *backends) add(address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addresses = append(b.addresses, address)
}

func (b *backends) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.addresses {
		b.next++
		address := b.addresses[b.next%len(b.addresses)]
		if conn, err := new(net.Dialer).DialContext(ctx, network, address); err == nil {
			b.served[address]++
			return conn, nil
		}
	}
	return nil, errors.New("no backend is up")
}

func (b *backends) used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.served)
}

func (b *backends) proxy() http.Handler {
	b.served = map[string]int{}
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host },
		Transport:    &http.Transport{DialContext: b.dial, DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}

// cluster is an organisation whose gateways and relays are behind one load balancer.
// The relays have a database of their own.
type cluster struct {
	*org
	database           *testdb.Server
	gatewayDB, relayDB string
	// wire carries the nodes' connections to the database.
	wire                           *databaseWire
	toGateways, toSockets, toBlobs backends
	gateways, relays               []*node
}

// planCluster starts all but the nodes.
func planCluster(t testing.TB, settings object) *cluster {
	c := &cluster{org: planOrg(t, ""), database: testdb.OwnServer(t)}
	c.gatewayDB, c.relayDB = c.database.NewDatabase(t, "gateway"), c.database.NewDatabase(t, "relay")
	c.wire = newDatabaseWire(t, c.database.Socket())

	routes := http.NewServeMux()
	routes.Handle("/", c.toGateways.proxy())
	routes.Handle("/d/", c.toSockets.proxy())
	routes.Handle("/b/", c.toBlobs.proxy())
	balancer := httptest.NewServer(routes)
	t.Cleanup(balancer.Close)

	c.url = balancer.URL
	c.config["database"], c.config["master_key"] = c.wire.url("gateway"), clusterKey
	maps.Copy(c.config, settings)
	c.connectOIDC()
	c.writeConfig()
	return c
}

// newCluster starts two gateways at once on an empty database, and then two relays.
func newCluster(t testing.TB, settings object) *cluster {
	c := planCluster(t, settings)
	for range 2 {
		c.gateways = append(c.gateways, c.newNode("gateway", c.config, &c.toGateways))
	}
	awaitNodes(c.gateways...)
	relay := object{"url": c.url, "database": c.wire.url("relay"), "relay": object{"root": c.keys()[0].Public}}
	for range 2 {
		c.relays = append(c.relays, c.newNode("relay", relay, &c.toSockets, &c.toBlobs))
	}
	awaitNodes(c.relays...)
	return c
}

func (c *cluster) nodes() []*node { return slices.Concat(c.gateways, c.relays) }

// node is a server that comes back at the same address.
type node struct {
	*process
	dir, part, address string
}

func (c *cluster) newNode(part string, config object, pools ...*backends) *node {
	n := &node{dir: c.t.TempDir(), part: part, address: freeAddress()}
	config = maps.Clone(config)
	config["listen"] = n.address
	writeFile(c.t, filepath.Join(n.dir, "lanyard.yaml"), string(must(yaml.Marshal(config))))
	for _, pool := range pools {
		pool.add(n.address)
	}
	n.launch(c.t)
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Log(n.process)
		}
	})
	return n
}

func (n *node) launch(t testing.TB) {
	n.process = start(t, n.dir, nil, "serve", "--config", "lanyard.yaml", "--only", n.part)
}

func awaitNodes(nodes ...*node) {
	for _, n := range nodes {
		eventually(n.t, "a "+n.part+" is ready", func() bool {
			if !n.running() {
				// An outgoing connection may have been given the port meanwhile.
				if !strings.Contains(n.printed(), "address already in use") {
					n.t.Fatalf("a node has ended: %s", n.process)
				}
				n.launch(n.t)
			}
			return status("http://"+n.address+"/readyz") == http.StatusOK
		})
	}
}
