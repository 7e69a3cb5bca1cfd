package control

import (
	"context"
	"fmt"
	"path"

	"example.com/curfew/internal/emulator"
)

// createTrigger routes the messages of the function's topic to revision f.
func (p *Plane) createTrigger(c *call, f Function, r Resource) {
	name, d := c.name, deployedFunction{topic: r.GetString("eventTrigger.pubsubTopic")}
	p.withLock(func() {
		if old := p.functions[name]; old != nil && old.topic == d.topic {
			d = *old
		}
	})
	if d.trigger == nil {
		p.deleteTrigger(name)
		d.subscription = fmt.Sprintf("projects/%s/subscriptions/eventarc-%s-%s-%06d-sub-001", c.project, c.PathValue("location"), f.Name, p.nextSerial())
		d.trigger = p.cloud.Subscribe(d.topic, path.Base(d.subscription), func(ctx context.Context, m emulator.Message) error {
			return p.invokeFunction(ctx, name, m)
		})
		p.putResource(d.subscription, Resource{"name": d.subscription, "topic": d.topic, "ackDeadlineSeconds": 600})
	}
	d.trigger.SetRetry(r.GetString("eventTrigger.retryPolicy") == "RETRY_POLICY_RETRY")
	d.function = f
	p.withLock(func() { p.functions[name] = &d })
}

func (p *Plane) deleteTrigger(name string) {
	var d *deployedFunction
	p.withLock(func() {
		d = p.functions[name]
		delete(p.functions, name)
	})
	if d != nil {
		d.trigger.Close()
		p.deleteResource(d.subscription)
	}
}

func (p *Plane) invokeFunction(ctx context.Context, name string, m emulator.Message) error {
	f, ok := p.GetFunction(name)
	if !ok {
		return newNotFoundError(name)
	}
	if err := p.cloud.Authorize(p.GetResource(name).GetString("eventTrigger.serviceAccountEmail"), "run.routes.invoke", getServiceName(name)); err != nil {
		return err
	}
	return p.runtime(ctx, f, m)
}
