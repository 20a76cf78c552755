package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// Workloads verifies the ID tokens of one provider's CI jobs and bots. It
// contacts only the issuers that the configuration names.
type Workloads struct {
	rules   []idp.Workload
	issuers map[string]*issuer
}

// NewWorkloads returns the verifier of config.Workloads, which may be empty.
func NewWorkloads(config idp.Config, env idp.Env) (*Workloads, error) {
	if err := errors.Join(config.Validate(), env.Validate()); err != nil {
		return nil, err
	}
	w := &Workloads{rules: slices.Clone(config.Workloads), issuers: map[string]*issuer{}}
	for _, rule := range w.rules {
		w.issuers[rule.Issuer] = newIssuer(rule.Issuer, env, false)
	}
	return w, nil
}

// VerifyWorkload implements [idp.WorkloadVerifier]. The first rule that
// matches wins. A token can be used until it expires, as Kubernetes expects.
func (w *Workloads) VerifyWorkload(ctx context.Context, idToken string) (idp.Identity, error) {
	idToken = textfile.Decode([]byte(idToken))
	claimed, err := unverifiedIssuer(idToken)
	if err != nil {
		return idp.Identity{}, failMalformed(idp.StepWorkload, err)
	}
	err = idp.Fail(idp.StepWorkload, "an issuer that is listed under workloads", fmt.Sprintf("%q", claimed),
		"Ask an admin to add this workload to a provider.").Because(idp.ErrUnknownIssuer)
	var mismatch error // the nearer miss, so the one to report
	for _, rule := range w.rules {
		if rule.Issuer != claimed {
			continue
		}
		var c claims
		if c, err = w.issuers[claimed].verifyIDToken(ctx, idp.StepWorkload, idToken, rule.Audience); err != nil {
			continue
		}
		if mismatch = checkConditions(rule, c); mismatch == nil {
			return workloadIdentity(rule, c)
		}
	}
	if mismatch != nil {
		err = mismatch
	}
	return idp.Identity{}, err
}

func unverifiedIssuer(token string) (string, error) {
	if len(token) > maxTokenBytes {
		return "", fmt.Errorf("%d bytes; the limit is %d", len(token), maxTokenBytes)
	}
	jws, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return "", err
	}
	var c claims
	err = json.Unmarshal(jws.UnsafePayloadWithoutVerification(), &c)
	return c.text("iss"), err
}

func checkConditions(rule idp.Workload, c claims) error {
	for _, name := range slices.Sorted(maps.Keys(rule.Claims)) {
		want := rule.Claims[name]
		prefix, isPrefix := strings.CutSuffix(want, "*")
		values, _ := c.list(name)
		if !slices.ContainsFunc(values, func(v string) bool { return v == want || isPrefix && strings.HasPrefix(v, prefix) }) {
			return idp.Fail(idp.StepWorkload, fmt.Sprintf("%s %q for workload %s", name, want, rule.Name), fmt.Sprintf("%q", values),
				"Run the job from where the rule allows, or change the rule's claims.")
		}
	}
	return nil
}

func workloadIdentity(rule idp.Workload, c claims) (idp.Identity, error) {
	id, err := idp.Identity{
		Subject: rule.Name, Name: rule.Name, Email: rule.Email, EmailVerified: true,
		Groups: rule.Groups, GroupsKnown: true, Claims: evidence{idToken: c}.forDisplay(),
	}.Normalize()
	if err != nil {
		return idp.Identity{}, err
	}
	// Added last, because Normalize keeps this prefix from every IdP's subjects.
	id.Subject = idp.WorkloadPrefix + rule.Name
	return id, nil
}
