package sandbox

import (
	"context"
	"net/http"

	"example.com/curfew/functions/console"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/deployment"
)

// ConsoleFunction is the console running in process, with the emulated IAP whose keys it trusts.
type ConsoleFunction struct {
	Handler  http.Handler // the function itself, without IAP
	IAP      *emulator.IAP
	Audience string
}

// DeployConsole adds the console to d. It can be called once for each emulator.
func (d *Deployment) DeployConsole(ctx context.Context) (*ConsoleFunction, error) {
	services, err := d.NewServices(ctx, GetServiceAccount(deployment.Console))
	if err != nil {
		return nil, err
	}
	f := &ConsoleFunction{Audience: emulator.GetIAPAudience(string(Project), Region, string(deployment.Console))}
	if f.IAP, err = emulator.NewIAP(); err != nil {
		return nil, err
	}
	d.Cloud.ServeIAPKeys(f.IAP)
	f.Handler, err = console.NewWithAudience(ctx, services, f.Audience)
	return f, err
}

// ServeAs passes r through IAP to the function, for a caller who is signed in as email.
func (f *ConsoleFunction) ServeAs(w http.ResponseWriter, r *http.Request, email string) {
	r = r.Clone(r.Context())
	if err := f.IAP.SignRequest(r, f.Audience, email); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	f.Handler.ServeHTTP(w, r)
}
