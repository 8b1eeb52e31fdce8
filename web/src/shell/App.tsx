import { Loading } from "@/ui/Feedback";

export function App() {
  return <Loading />;
}
