package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

func freePort() int {
	_, port, _ := net.SplitHostPort(freeAddress())
	return must(strconv.Atoi(port))
}

func runTool(t *testing.T, dir, program string, args ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, program), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + t.TempDir()}, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return out, err
}

// collaborate is the least that a deployment must do.
func (o *org) collaborate() {
	plan := o.login(ada).createRoom("plan.json")
	colleague := plan.copyTo(o.login(ben))
	colleague.write(visionSlide, "Deployed").sync().exits(0)
	plan.sync().exits(0)
	plan.holds("Deployed", budgetText)
}

// manifest is what these tests read of a ConfigMap or a Deployment. charts/test checks the rest.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Args       []string
					WorkingDir string `yaml:"workingDir"`
					Env        []struct{ Name, Value string }
					Ports      []struct {
						Number int `yaml:"containerPort"`
					}
					Readiness struct {
						Get struct{ Path string } `yaml:"httpGet"`
					} `yaml:"readinessProbe"`
					Mounts []struct {
						Name string
						Path string `yaml:"mountPath"`
					} `yaml:"volumeMounts"`
				}
				Volumes []struct {
					Name      string
					Projected struct {
						Sources []struct {
							ConfigMap struct{ Name string } `yaml:"configMap"`
							Secret    struct {
								Name  string
								Items []struct{ Key, Path string }
							}
						}
					}
				}
			}
		}
	}
}

func renderChart(t *testing.T, values map[string]any) map[string]manifest {
	path := filepath.Join(t.TempDir(), "values.yaml")
	writeFile(t, path, string(must(yaml.Marshal(values))))
	text, err := runTool(t, testenv.Root(t), "helm", "template", "sso", "charts/lanyard", "--values", path)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]manifest{}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var m manifest
		if err := yaml.Unmarshal([]byte(document), &m); err != nil {
			t.Fatal(err)
		}
		all[m.Kind+" "+m.Metadata.Name] = m
	}
	return all
}

// pod is a Deployment's container, with its volumes as folders.
type pod struct {
	*process
	exec func(args ...string) *process
}

func startPod(t *testing.T, chart map[string]manifest, name string, secrets map[string]map[string]string) pod {
	t.Helper()
	spec, root := chart["Deployment "+name].Spec.Template.Spec, t.TempDir()
	container, files := spec.Containers[0], map[string]map[string]string{}
	for _, volume := range spec.Volumes {
		held := map[string]string{}
		for _, source := range volume.Projected.Sources {
			maps.Copy(held, chart["ConfigMap "+source.ConfigMap.Name].Data)
			if source.Secret.Items == nil {
				maps.Copy(held, secrets[source.Secret.Name])
			}
			for _, item := range source.Secret.Items {
				held[item.Path] = secrets[source.Secret.Name][item.Key]
			}
		}
		files[volume.Name] = held
	}
	for _, mount := range container.Mounts {
		if err := os.MkdirAll(filepath.Join(root, mount.Path), 0o700); err != nil {
			t.Fatal(err)
		}
		for path, text := range files[mount.Name] {
			writeFile(t, filepath.Join(root, mount.Path, path), text)
		}
	}
	var env []string
	for _, variable := range container.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	dir := filepath.Join(root, container.WorkingDir)
	mounted := len(must(os.ReadDir(dir)))
	p := pod{exec: func(args ...string) *process { return start(t, dir, env, args...) }}
	p.process = p.exec(container.Args...)
	p.prints("listening")
	probe := fmt.Sprintf("http://127.0.0.1:%d%s", container.Ports[0].Number, container.Readiness.Get.Path)
	eventually(t, name+" is ready", func() bool { return status(probe) == http.StatusOK })
	if len(must(os.ReadDir(dir))) != mounted {
		t.Errorf("%s wrote to a volume that is read-only", name)
	}
	return p
}

func TestTheChartsSettingsRunTogetherThenApart(t *testing.T) {
	t.Parallel()
	gatewayPort, relayPort, gatewayMetrics, relayMetrics := freePort(), freePort(), freePort(), freePort()
	to := func(port int) http.Handler {
		return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", port)})
	}
	routes := http.NewServeMux()
	routes.Handle("/", to(gatewayPort))
	ingress := httptest.NewServer(routes)
	defer ingress.Close()
	o := &org{t: t, url: ingress.URL + "/sso"}
	provider := testidp.StartOIDCProvider(t, o.url, "corp", staff...).Config
	secrets := map[string]map[string]string{
		"lanyard": {"master-key": strings.Repeat("5a", 32) + "\n", "database-url": testdb.Postgres(t), "client-secret": provider.OIDC.ClientSecret},
		"relay":   {"database-url": testdb.Postgres(t)},
	}
	provider.OIDC.ClientSecret, provider.OIDC.ClientSecretFile, provider.OIDC.ClientSecretExpires = "", "client-secret", "2100-01-01"
	values := map[string]any{
		"url": o.url, "existingSecret": "lanyard", "trustedProxies": []string{"127.0.0.1"}, "drainSeconds": 1, "metrics": map[string]any{"enabled": true},
		"config":  map[string]any{"admins": []string{"group:platform-admins"}, "providers": []idp.Config{provider}, "relay": map[string]any{"max_sockets": 1234567}},
		"gateway": map[string]any{"port": gatewayPort, "metricsPort": gatewayMetrics},
	}
	together := startPod(t, renderChart(t, values), "sso-gateway", secrets)
	o.collaborate()
	together.exec("doctor").exits(0)
	root := parse[[]listedKey](together.exec("admin", "keys", "list", "--json"))[0].Public
	together.stop()

	values["relay"] = map[string]any{"separate": true, "root": root, "existingSecret": "relay", "port": relayPort, "metricsPort": relayMetrics}
	routes.Handle("/sso/d/", to(relayPort))
	routes.Handle("/sso/b/", to(relayPort))
	chart := renderChart(t, values)
	gateway := startPod(t, chart, "sso-gateway", secrets)
	relay := startPod(t, chart, "sso-relay", secrets)
	o.collaborate()
	gateway.exec("doctor", "--only", "gateway").exits(0)
	relay.exec("doctor", "--only", "relay").exits(0, "this installation's gateway")
	checkMetrics(t, o, gatewayMetrics, relayMetrics)
	gateway.stop()

	// A Secret that was made anew must not start a second installation over the first.
	secrets["lanyard"]["master-key"] = strings.Repeat("6b", 32)
	writeFile(t, filepath.Join(gateway.cmd.Dir, "master-key"), secrets["lanyard"]["master-key"])
	gateway.exec(gateway.cmd.Args[1:]...).exits(1, "master key is not the one")
}

func TestTheComposeFilesSettingsRun(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePort()
	writeFile(t, filepath.Join(dir, "docker-compose.yml"), readFile("../docker-compose.yml"))
	var rendered struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			Healthcheck struct{ Test []string }
			Ports       []struct {
				HostIP string `json:"host_ip"`
				Target int
			}
		}
	}
	render := func(dotEnv string) error {
		writeFile(t, filepath.Join(dir, ".env"), dotEnv)
		text, err := runTool(t, dir, "docker-compose", "config", "--format", "json")
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &rendered)
	}
	example := readFile("../deploy/env.example")
	if err := render(example); err == nil || !strings.Contains(err.Error(), "set it in .env") {
		t.Fatalf("with nothing filled in: %v", err)
	}

	o := &org{t: t, url: fmt.Sprint("http://127.0.0.1:", port)}
	provider := testidp.StartOIDCProvider(t, o.url, "corp", staff...).Config.OIDC
	example = strings.NewReplacer("https://idp.corp.example", provider.Issuer, "ID=lanyard", "ID="+provider.ClientID, "SECRET=", "SECRET="+provider.ClientSecret,
		"URL=", "URL="+o.url, "KEY=", "KEY="+strings.Repeat("5a", 32), "PASSWORD=", "PASSWORD=p@ss/word").Replace(example)
	example = regexp.MustCompile(`(?m)^# LANYARD`).ReplaceAllString(example, "LANYARD") + fmt.Sprintln("HTTP_PORT="+strconv.Itoa(port))
	if err := render(example); err != nil {
		t.Fatal(err)
	}
	own, postgres := rendered.Services["lanyard"].Environment, rendered.Services["postgres"].Environment
	if want := "postgres://" + postgres["POSTGRES_USER"] + "@postgres/" + postgres["POSTGRES_DB"] + "?"; !strings.HasPrefix(own["LANYARD_DATABASE"], want) || own["PGPASSWORD"] != postgres["POSTGRES_PASSWORD"] {
		t.Errorf("the server has %v, and PostgreSQL %v", own, postgres)
	}

	// The name `postgres` resolves only inside Compose's network.
	if err := render(example + "LANYARD_DATABASE='" + testdb.Postgres(t) + "'\n"); err != nil {
		t.Fatal(err)
	}
	service, workDir := rendered.Services["lanyard"], t.TempDir()
	var env []string
	for name, value := range service.Environment {
		env = append(env, name+"="+value)
	}
	server := start(t, workDir, env, service.Command...)
	server.prints(`"msg":"listening"`)
	start(t, workDir, env, service.Healthcheck.Test[2:]...).exits(0)
	o.collaborate()
	server.stop()
	if published := service.Ports[0]; published.Target != port || published.HostIP != "127.0.0.1" || len(must(os.ReadDir(workDir))) > 0 {
		t.Errorf("it publishes %v, or the server wrote to a read-only root", published)
	}
}
