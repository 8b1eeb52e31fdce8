import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { t } from "@/i18n";
import { usersQuery } from "@/screens/admin/api";
import { UserSelect } from "@/screens/oversight/UserSelect";
import { Loaded } from "@/ui/Feedback";
import { siteUsageQuery } from "./api";
import { Report } from "./Report";

export default function SiteUsage() {
  const [month, setMonth] = useState<string>();
  const [user, setUser] = useState<string>();
  const users = useQuery(usersQuery).data;
  const names = new Map(users?.map(({ id, username }) => [id, username]));
  const nameOf = (id: string) => names.get(id) ?? (users ? t("usage.deletedUser") : "…");
  return (
    <Loaded query={useQuery(siteUsageQuery(month, user))}>
      {(report) => (
        <Report
          report={report}
          onMonth={setMonth}
          csv={{ path: "/admin/usage.csv", user }}
          nameOfUser={user ? undefined : nameOf}
        >
          <UserSelect value={user} onChange={setUser} none={t("admin.everyone")} className="w-44" />
        </Report>
      )}
    </Loaded>
  );
}
