import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Loaded } from "@/ui/Feedback";
import { readBlob } from "../api";

export function Pdf({ url, title, queryKey }: { url: string; title: string; queryKey: unknown[] }) {
  const query = useQuery({
    queryKey,
    // The type is ours, so whatever the bytes are, only the browser's PDF viewer gets them.
    queryFn: async () => new Blob([await readBlob(url)], { type: "application/pdf" }),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    if (!query.data) return;
    const url = URL.createObjectURL(query.data);
    setAddress(url);
    return () => URL.revokeObjectURL(url);
  }, [query.data]);
  return (
    <Loaded query={query}>
      {() => address && <iframe src={`${address}#navpanes=0`} title={title} className="flex-1" />}
    </Loaded>
  );
}
