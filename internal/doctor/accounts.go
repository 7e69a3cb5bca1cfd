package doctor

import (
	"context"

	"google.golang.org/api/iam/v1"

	"example.com/curfew/deploy"
)

// findAccount returns one of the deployment's service accounts, or nil if it does not exist.
// It lists the accounts because a get request for a deleted account can return 403 instead of 404.
func (in *Inspector) findAccount(ctx context.Context, name string) (*iam.ServiceAccount, error) {
	accounts, err := collectPages(ctx, in.clients.iam.Projects.ServiceAccounts.List(in.formatName()).PageSize(100).Pages,
		func(page *iam.ListServiceAccountsResponse) []*iam.ServiceAccount { return page.Accounts })
	for _, account := range accounts {
		if account.Email == deploy.GetAccountEmail(in.Project, name) {
			return account, nil
		}
	}
	return nil, err
}

func (in *Inspector) checkAccount(ctx context.Context, name string) CheckResult {
	create := in.newCommand("iam service-accounts create", name, "--display-name="+name, "--description="+in.Manifest.Accounts[name])
	switch account, err := in.findAccount(ctx, name); {
	case err != nil:
		return classifyReadError(err, create)
	case account == nil:
		return newFailure("does not exist", create)
	case account.Disabled:
		return newFailure("is disabled", in.newCommand("iam service-accounts enable", account.Email))
	}
	return CheckResult{}
}

func (in *Inspector) checkAccountRemoval(ctx context.Context, name string) CheckResult {
	account, err := in.findAccount(ctx, name)
	if err == nil && account == nil {
		return CheckResult{}
	}
	return in.newRemovalResult(err, in.newCommand("iam service-accounts delete", deploy.GetAccountEmail(in.Project, name)))
}
