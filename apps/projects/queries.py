from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.core.errors import Forbidden, NotFound
from apps.core.prepared import prepared
from apps.projects.models import ROLES, Member, Project, Role

HAS_A_ROLE = Q(*((role, True) for role in ROLES), _connector=Q.OR)


def memberships(user_id: int) -> QuerySet[Member]:
    return Member.objects.filter(HAS_A_ROLE, user=user_id).select_related("project")


def members(project: Project) -> QuerySet[Member]:
    return project.members.filter(HAS_A_ROLE).select_related("user").order_by("user__email")


def only(candidates: list[Member], *roles: Role) -> Member:
    """The caller's membership. To anyone outside it, a project does not exist."""
    member = next(iter(candidates), None)
    if member is None:
        raise NotFound
    if roles:
        require(member, *roles)
    return member


@prepared
def _membership(user_id: int, slug: str) -> QuerySet[Member]:
    return memberships(user_id).filter(project__slug=slug)


def membership(user: User, slug: str, *roles: Role) -> Member:
    return only(_membership(user.pk, slug), *roles)


def require(member: Member, *roles: Role) -> None:
    if not set(roles) & set(member.roles):
        raise Forbidden("role_required", f"This needs the {' or '.join(roles)} role in this project.")
